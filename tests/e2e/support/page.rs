//! Unpacks the data of a report's page.

use base64::prelude::{BASE64_STANDARD, Engine};

pub fn page_data(page: &[u8]) -> serde_json::Value {
    let (_, rest) = str::from_utf8(page).unwrap().split_once(r#"<script id="data""#).unwrap();
    let packed = BASE64_STANDARD.decode(rest.split(['>', '<']).nth(1).unwrap()).unwrap();
    serde_json::from_reader(flate2::read::GzDecoder::new(&packed[..])).unwrap()
}
