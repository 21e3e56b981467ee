//! Reads the configuration file.

use super::stray::nearest;
use super::table::{SETTINGS, Setting};
use std::path::Path;

pub fn read(path: &Path) -> Result<Vec<(&'static Setting, String)>, String> {
    let (table, _): (toml::Table, _) = crate::text_file::read_toml(path)?;
    let mut settings = Vec::new();
    for (key, value) in table {
        let names = || SETTINGS.iter().map(|setting| setting.name.to_owned());
        let name = key.replace('_', "-").to_ascii_lowercase();
        let Some(setting) = SETTINGS.iter().find(|setting| setting.name == name) else {
            let advice = match nearest(&key, names()) {
                Some(meant) => format!("did you mean {meant:?}?"),
                None => format!("the settings are {}", names().collect::<Vec<_>>().join(", ")),
            };
            return Err(format!("{key:?} is not a setting; {advice}"));
        };

        let text = value_text(&value).filter(|_| setting.takes_number || !value.is_integer());
        let text = text.ok_or_else(|| format!("{key:?} must be a string"))?;
        if text.contains('\0') {
            return Err(format!("{key:?} holds a NUL character"));
        }
        settings.push((setting, text));
    }
    Ok(settings)
}

/// A value as a flag would spell it.
fn value_text(value: &toml::Value) -> Option<String> {
    match value {
        toml::Value::String(text) => Some(text.clone()),
        toml::Value::Boolean(truth) => Some(truth.to_string()),
        toml::Value::Integer(number) => Some(number.to_string()),
        toml::Value::Array(items) => {
            let items: Option<Vec<_>> = items.iter().map(value_text).collect();
            Some(items?.join(","))
        }
        _ => None,
    }
}
