//! Keeping the last policy that loaded in the status, where it outlasts the operator.
//!
//! Otherwise a typo and a restart would together stop every expiry.

use std::io::{Read, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use crate::resources::PolicySpec;

/// A character has up to four bytes.
const MOST_BYTES: usize = 4 * PolicySpec::LONGEST_POLICY;

pub fn pack(text: &str) -> Option<String> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes()).ok()?;
    Some(BASE64_STANDARD.encode(encoder.finish().ok()?))
}

/// `None` unless it is whole, since half of a policy can be a valid one.
pub fn unpack(packed: &str) -> Option<String> {
    let compressed = BASE64_STANDARD.decode(packed).ok()?;
    let mut decoder = GzDecoder::new(&*compressed).take(MOST_BYTES as u64 + 1);
    let mut text = String::new();
    decoder.read_to_string(&mut text).ok()?;
    (text.len() <= MOST_BYTES).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_policy_comes_back() {
        let text = "version: 1\n# Zoë's roles\n".repeat(100);
        let packed = pack(&text).unwrap();
        assert_eq!(unpack(&packed), Some(text));
        for length in (0..packed.len()).step_by(4) {
            assert_eq!(unpack(&packed[..length]), None, "{length}");
        }
        assert_eq!(unpack(&pack(&" ".repeat(MOST_BYTES + 1)).unwrap()), None);
    }
}
