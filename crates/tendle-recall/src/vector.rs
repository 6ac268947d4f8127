//! Embeddings, at one byte a dimension.

/// The direction of an embedding. Its length is dropped, since only angles are compared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vector(pub(crate) Box<[i8]>);

impl Vector {
    pub fn new(values: &[f32]) -> Self {
        let finite = values.iter().map(|&value| if value.is_finite() { value } else { 0.0 });
        let largest = finite.clone().map(f32::abs).fold(f32::MIN_POSITIVE, f32::max);
        Self(finite.map(|value| (value / largest * 127.0).round() as i8).collect())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().map(|code| code.cast_unsigned()).collect()
    }

    /// `None` if there are no bytes.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        (!bytes.is_empty()).then(|| Self(bytes.iter().map(|byte| byte.cast_signed()).collect()))
    }

    /// What brings the codes to length 1. `None` for a vector that points nowhere.
    pub(crate) fn scale(&self) -> Option<f32> {
        let square: i64 = self.0.iter().map(|&code| i64::from(code).pow(2)).sum();
        (square > 0).then(|| (square as f32).sqrt().recip())
    }
}
