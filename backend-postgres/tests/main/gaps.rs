//! Access that is held before and after an apply is never missing during it.

use std::cell::Cell;

use futures_util::future::join;

use crate::rig::{Rig, connect};

#[tokio::test]
async fn t1_stays_readable_while_the_list_grows_and_shrinks() {
    let rig = Rig::new(
        "CREATE ROLE app LOGIN PASSWORD 'x'; CREATE TABLE t1 (a int); CREATE TABLE t2 (); CREATE TABLE t3 ();
         GRANT SELECT ON t1 TO app;",
    );
    let (app, is_over) = (
        connect(&rig.server.url("app", "x", "shop")).await,
        Cell::new(false),
    );
    let edits = async {
        let lists = [
            "tables: [public.t1, public.t2]",
            "tables: 'public.*'",
            "tables: public.t1, columns: a",
            "tables: public.t1",
        ];
        for list in lists.iter().cycle().take(12) {
            rig.converge(&format!(
                "roles: {{ app: }}\ngrants: {{ to: app, privileges: select, {list} }}"
            ))
            .await;
        }
        is_over.set(true);
    };
    let queries = async {
        let mut count = 0;
        while !is_over.get() {
            app.simple_query("SELECT a FROM t1").await.unwrap();
            count += 1;
        }
        count
    };
    assert!(join(edits, queries).await.1 > 12);
}
