//! Recognises passwords, tokens and keys by their names, so that they are not passed on with a trace.

/// What stands for a secret.
pub const MASK: &[u8] = b"***";

/// A name that contains one of these, in either case, marks a secret.
const PARTS: [&str; 11] = [
    "TOKEN",
    "SECRET",
    "PASSW",
    "PASSPHRASE",
    "PASSCODE",
    "KEY",
    "CREDENTIAL",
    "AUTH",
    "COOKIE",
    "BEARER",
    "SIGNATURE",
];

/// These mark a secret only at the end of a word, because they occur within too many other words.
const ENDINGS: [&str; 5] = ["PASS", "PWD", "CRED", "CREDS", "JWT"];

/// These mark a secret only as a whole word.
const WORDS: [&str; 4] = ["PW", "PAT", "SIG", "DSN"];

/// Whether the name of a variable or an option suggests a secret.
pub fn is_secret(name: &[u8]) -> bool {
    let name = String::from_utf8_lossy(name).to_ascii_uppercase();
    let is_secret_word =
        |word: &str| WORDS.contains(&word) || ENDINGS.iter().any(|end| word.ends_with(end));
    PARTS.iter().any(|part| name.contains(part))
        || name.split(|c: char| !c.is_ascii_alphabetic()).any(is_secret_word)
}

/// The text without the user names and passwords of its URLs.
pub fn mask_urls(mut text: &[u8]) -> Vec<u8> {
    let mut masked = Vec::new();
    while let Some(at) = memchr::memmem::find(text, b"://") {
        let (scheme, rest) = text.split_at(at + 3);
        let authority = rest.split(|it| *it == b'/' || it.is_ascii_whitespace()).next();
        let user_end = authority.and_then(|it| memchr::memrchr(b'@', it));
        masked.extend([scheme, if user_end.is_some() { MASK } else { b"" }].concat());
        text = &rest[user_end.unwrap_or(0)..];
    }
    [&masked, text].concat()
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-.".contains(byte)
}

/// An argument may be a script, a header, a query or JSON. There is no telling where a secret's
/// value ends in those, so the rest of the argument is masked.
fn mask_values(argument: &[u8]) -> Vec<u8> {
    let mut end = 0;
    for name in argument.split(|byte| !is_in_name(byte)) {
        end += name.len() + 1;
        let separator = match argument.get(end - 1..) {
            Some([b'=' | b':', ..]) => 0,
            Some([b'"' | b'\'', b':', ..]) => 1,
            Some([b' ', ..]) if name.starts_with(b"-") => 0,
            _ => continue,
        };
        if is_secret(name) {
            return [&argument[..end + separator], MASK].concat();
        }
    }
    argument.into()
}

/// A command line without the values of secret options, and without the credentials in its URLs.
pub fn mask_arguments(argv: &[impl AsRef<[u8]>]) -> Vec<Vec<u8>> {
    let mut is_value = false;
    let mask = |argument: &[u8]| {
        let is_option = argument.starts_with(b"-") && argument.iter().all(is_in_name);
        let was_value = std::mem::replace(&mut is_value, is_option && is_secret(argument));
        match was_value && !argument.starts_with(b"--") {
            true => MASK.into(),
            false => mask_values(&mask_urls(argument)),
        }
    };
    argv.iter().map(AsRef::as_ref).map(mask).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_told_in_any_case() {
        for name in ["POCL_remote_token", "OCL_DB_PASS", "OCL_dbPass2", "OCL_PW", "OCL_ApiKey"] {
            assert!(is_secret(name.as_bytes()), "{name}");
        }
        for name in ["POCL_DEBUG_LLVM_PASSES", "LD_LIBRARY_PATH", "POCL_SIGFPE_HANDLER"] {
            assert!(!is_secret(name.as_bytes()), "{name}");
        }
    }

    #[test]
    fn arguments_keep_all_but_their_secrets() {
        for (given, shown) in [
            ("app|--token=a b|--size=3|-n|4|keys.txt", "app|--token=***|--size=3|-n|4|keys.txt"),
            ("--password|-x|--no-auth|--size|3", "--password|***|--no-auth|--size|3"),
            ("env|DB_PASS=x|sh|-c|app --api-key x", "env|DB_PASS=***|sh|-c|app --api-key ***"),
            ("--db=pg://me:p@ss@host/a@b|s3://host/a", "--db=pg://***@host/a@b|s3://host/a"),
            ("https://token:x@host/?n=1&sig=x", "https://***@host/?n=1&sig=***"),
            ("-H|Authorization: Bearer x|{\"secret\": 1}", "-H|Authorization:***|{\"secret\":***"),
        ] {
            let masked = mask_arguments(&given.split('|').collect::<Vec<_>>()).join(&b'|');
            assert_eq!(String::from_utf8(masked).unwrap(), shown);
        }
    }
}
