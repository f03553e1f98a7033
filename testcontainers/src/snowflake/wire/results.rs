//! Results as JSON, with the rows that do not fit put aside as chunks.

use std::collections::BTreeMap;
use std::io::{self, Write};

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::header::CONTENT_ENCODING;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Server, Shared, through_transport};
use crate::snowflake::engine::lock;
use crate::snowflake::error::Result;
use crate::snowflake::fault::Endpoint;
use crate::snowflake::rows::{Cell, Rows};

/// Chunks are fetched with this header in place of a session token.
const KEY_HEADER: &str = "x-amz-server-side-encryption-customer-key";
const KEY: &str = "simulated";
/// Beyond this the oldest chunks are dropped, so that a long-running simulator does not grow for
/// ever.
const MAX_STORED_BYTES: usize = 256 << 20;

/// Compressed chunks that wait to be downloaded, by number.
#[derive(Default)]
pub struct Chunks {
    stored: BTreeMap<usize, Bytes>,
    bytes: usize,
    issued: usize,
}

impl Chunks {
    /// Keeps a chunk, and returns the number under which it can be downloaded.
    fn store(&mut self, chunk: Vec<u8>) -> usize {
        while self.bytes > MAX_STORED_BYTES
            && let Some((_, oldest)) = self.stored.pop_first()
        {
            self.bytes -= oldest.len();
        }
        self.issued += 1;
        self.bytes += chunk.len();
        self.stored.insert(self.issued, chunk.into());
        self.issued
    }
}

/// A reply with rows. It is typed so that the rows are written straight out and never copied into a
/// JSON tree.
#[derive(Serialize)]
struct Reply<'a> {
    success: bool,
    data: Data<'a>,
}

#[derive(Serialize)]
struct Data<'a> {
    rowset: &'a [Vec<Cell>],
    #[serde(flatten)]
    description: Value,
}

pub fn reply(server: &Server, id: &str, result: &Result<Rows>) -> Response {
    match result {
        Ok(rows) => rows_reply(server, id, rows)
            .unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response()),
        Err(error) => {
            let data =
                json!({ "queryId": id, "sqlState": error.sql_state, "errorCode": error.code });
            let reply = json!({
                "success": false,
                "code": error.code,
                "message": error.message,
                "data": data,
            });
            Json(reply).into_response()
        }
    }
}

/// The first rows, with the URL of a chunk for each further batch.
fn rows_reply(server: &Server, id: &str, rows: &Rows) -> io::Result<Response> {
    let mut batches = rows.cells.chunks(server.options.chunk_rows);
    let rowset = batches.next().unwrap_or_default();
    let mut chunks = Vec::new();
    for batch in batches {
        chunks.push(store_chunk(server, batch)?);
    }
    let mut description = json!({
        "queryId": id,
        "queryResultFormat": "json",
        "parameters": [],
        "rowtype": rows.columns.iter().map(|name| column_type(name)).collect::<Vec<_>>(),
        "total": rows.len(),
        "returned": rowset.len(),
    });
    if !chunks.is_empty() {
        description["chunks"] = chunks.into();
        description["chunkHeaders"] = json!({ KEY_HEADER: KEY });
    }
    Ok(Json(Reply {
        success: true,
        data: Data {
            rowset,
            description,
        },
    })
    .into_response())
}

/// Stores rows as a chunk, and returns its entry for the reply. A chunk is a gzipped JSON array
/// without its outer brackets.
fn store_chunk(server: &Server, batch: &[Vec<Cell>]) -> io::Result<Value> {
    let array = serde_json::to_vec(batch)?;
    let without_brackets = &array[1..array.len() - 1];
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(without_brackets)?;
    let compressed = encoder.finish()?;
    let compressed_size = compressed.len();
    let number = lock(&server.chunks).store(compressed);
    Ok(json!({
        "url": format!("{}/chunks/{number}", server.url()),
        "rowCount": batch.len(),
        "uncompressedSize": without_brackets.len(),
        "compressedSize": compressed_size,
    }))
}

/// A column's entry in `rowtype`. Its type follows from its name.
fn column_type(name: &str) -> Value {
    let mut column = json!({
        "name": name,
        "type": "text",
        "nullable": true,
        "length": null,
        "byteLength": null,
        "precision": null,
        "scale": null,
    });
    match name {
        "created_on" | "expires_on" => {
            column["type"] = json!("timestamp_ltz");
            column["precision"] = json!(0);
            column["scale"] = json!(3);
        }
        "rows"
        | "bytes"
        | "min_num_arguments"
        | "max_num_arguments"
        | "assigned_to_users"
        | "granted_to_roles"
        | "granted_roles"
        | "granted_to_database_roles"
        | "granted_database_roles" => {
            column["type"] = json!("fixed");
            column["precision"] = json!(38);
            column["scale"] = json!(0);
        }
        _ => {
            column["length"] = json!(16_777_216);
            column["byteLength"] = json!(16_777_216);
        }
    }
    column
}

/// Serves a chunk. A wrong key and an unknown number are refused alike.
pub async fn download(
    State(server): Shared,
    Path(number): Path<usize>,
    headers: HeaderMap,
) -> Response {
    let fault = lock(&server.faults).take(Endpoint::Chunk, "");
    through_transport(fault, || match lock(&server.chunks).stored.get(&number) {
        Some(chunk) if headers.get(KEY_HEADER).is_some_and(|key| key == KEY) => {
            ([(CONTENT_ENCODING, "gzip")], chunk.clone()).into_response()
        }
        _ => StatusCode::FORBIDDEN.into_response(),
    })
}
