//! Decodes a kernel's argument by its type in OpenCL C.

use super::decode::number;
use crate::Value;
use kernel::number_type::{numeric, size_of};

/// The number or vector in `bytes`, if `ty` is one of OpenCL C's and has that size.
pub fn decode(ty: &str, bytes: &[u8]) -> Option<Value<'static>> {
    let (base, size, lanes) = numeric(ty).filter(|_| size_of(ty) == Some(bytes.len()))?;
    let mut values = bytes.chunks(size).take(lanes).map(|lane| {
        let word = number(lane).unwrap_or(0);
        let spare = 64 - 8 * size;
        match &base[..] {
            // Convert through text, so that 0.1f shows as 0.1.
            "float" => {
                Value::Float(f32::from_bits(word as u32).to_string().parse().unwrap_or(f64::NAN))
            }
            "half" => Value::Float(half::f16::from_bits(word as u16).into()),
            "double" => Value::Float(f64::from_bits(word)),
            _ if base.starts_with('u') => Value::Uint(word),
            _ => Value::Int((word << spare) as i64 >> spare),
        }
    });
    if lanes == 1 { values.next() } else { Some(Value::List(values.collect())) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_need_the_right_size() {
        assert_eq!(decode("const float", &0.1f32.to_le_bytes()), Some(Value::Float(0.1)));
        assert_eq!(decode("unsigned int", &[255; 4]), Some(Value::Uint(0xFFFF_FFFF)));
        assert_eq!(
            decode("char3", &[1, 255, 3, 9]),
            Some(Value::List([1, -1, 3].map(Value::Int).into()))
        );
        assert_eq!(decode("signed char", &[253]), Some(Value::Int(-3)));
        assert_eq!(decode("short int", &[249, 255]), Some(Value::Int(-7)));
        assert_eq!((decode("int", &[0; 8]), decode("T", &[0; 4])), (None, None));
    }
}
