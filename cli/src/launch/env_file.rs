//! Reads `--env-file`. The dotenv libraries demand UTF-8 and expand `$`, and values must arrive
//! byte for byte.

use anyhow::{Context, Result, bail, ensure};
use collector::text_file;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// The variables in the text of a file. Errors name lines and never quote them: they hold secrets.
pub fn parse(text: &[u8]) -> Result<Vec<(OsString, OsString)>> {
    let (mut lines, mut variables) = ((1..).zip(text_file::lines(text)), Vec::new());
    while let Some((number, line)) = lines.next() {
        let line = line.trim_ascii_start();
        if line.is_empty() || line.starts_with(b"#") {
            continue;
        }
        let variable = assignment(line, &mut lines.by_ref().map(|(_, line)| line));
        variables.push(variable.with_context(|| format!("line {number}"))?);
    }
    Ok(variables)
}

fn assignment<'a>(
    line: &'a [u8],
    more: &mut impl Iterator<Item = &'a [u8]>,
) -> Result<(OsString, OsString)> {
    let line = line.strip_prefix(b"export ").unwrap_or(line);
    let equals = memchr::memchr(b'=', line).context("expected NAME=VALUE")?;
    let (name, rest) = (line[..equals].trim_ascii(), &line[equals + 1..]);
    ensure!(!name.is_empty() && !name.iter().any(u8::is_ascii_whitespace), "expected NAME=VALUE");
    let value = match rest.trim_ascii_start() {
        [quote @ (b'"' | b'\''), inside @ ..] => quoted(*quote, inside, more)?,
        _ => {
            let comment = rest.windows(2).position(|pair| matches!(pair, [b' ' | b'\t', b'#']));
            rest[..comment.unwrap_or(rest.len())].trim_ascii().to_vec()
        }
    };
    ensure!(!name.contains(&0) && !value.contains(&0), "a variable cannot hold a NUL byte");
    Ok((OsStr::from_bytes(name).into(), OsString::from_vec(value)))
}

/// Reads up to the closing quote, over as many lines as that takes.
fn quoted<'a>(
    quote: u8,
    mut rest: &'a [u8],
    more: &mut impl Iterator<Item = &'a [u8]>,
) -> Result<Vec<u8>> {
    let mut value = Vec::new();
    loop {
        let (byte, after) = match rest {
            [] => (b'\n', more.next().context("the quote is never closed")?),
            [b'\\', b'n', after @ ..] if quote == b'"' => (b'\n', after),
            [b'\\', byte @ (b'"' | b'\\'), after @ ..] if quote == b'"' => (*byte, after),
            [byte, after @ ..] if *byte == quote => match after.trim_ascii() {
                [] | [b'#', ..] => return Ok(value),
                _ => bail!("there is text after the closing quote"),
            },
            [byte, after @ ..] => (*byte, after),
        };
        value.push(byte);
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_arrive_as_written() {
        let text = b"# c\r\n\r\nexport A = -O2 -g # why\nB='$x \\n\r\n y'\nC=\"\\\"\\n\" #\nD=\xff#=\nE=\n";
        let found = parse(text).unwrap();
        let found: Vec<_> =
            found.iter().map(|(n, v)| (n.to_str().unwrap(), v.as_bytes())).collect();
        let expected: [(_, &[u8]); 5] =
            [("A", b"-O2 -g"), ("B", b"$x \\n\n y"), ("C", b"\"\n"), ("D", b"\xff#="), ("E", b"")];
        assert_eq!(found, expected);
    }

    #[test]
    fn errors_name_the_line_and_keep_the_secret() {
        let error = |text: &[u8]| format!("{:#}", parse(text).unwrap_err());
        assert_eq!(error(b"A=1\nhunter2\n"), "line 2: expected NAME=VALUE");
        assert_eq!(error(b"\nA='x\nB=1\n"), "line 2: the quote is never closed");
        assert_eq!(error(b"A='x'y"), "line 1: there is text after the closing quote");
    }
}
