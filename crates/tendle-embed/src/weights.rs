//! Reads parts of a safetensors file on demand.
//!
//! Nothing is mapped: unused word embeddings cost no memory, and a file that is cut short while
//! in use gives an error rather than a signal.

use std::{
    fs::File,
    ops::Range,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use safetensors::{Dtype, tensor::Metadata};
use tendle_core::{Context, Result};

use crate::unusable;

const LARGEST_HEADER: u64 = 1 << 20;

pub struct Weights {
    path: PathBuf,
    file: File,
    tensors: Metadata,
    data_start: u64,
}

/// Where a tensor of a checked shape lies in the file.
pub struct Tensor {
    start: u64,
    half: bool,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self> {
        if !path.is_file() {
            return Err(unusable(path, "there is no such file"));
        }
        let file = File::open(path).doing(format!("open {}", path.display()))?;
        let size = file.metadata().doing(format!("examine {}", path.display()))?.len();
        let damaged = || unusable(path, "it is cut short, or not in the safetensors format");

        let mut length = [0; 8];
        file.read_exact_at(&mut length, 0).map_err(|_| damaged())?;
        let length = u64::from_le_bytes(length);
        if length > LARGEST_HEADER {
            return Err(damaged());
        }
        let mut header = vec![0; length as usize];
        file.read_exact_at(&mut header, 8).map_err(|_| damaged())?;
        let tensors: Metadata = serde_json::from_slice(&header).map_err(|_| damaged())?;
        let data_start = 8 + length;
        if size.checked_sub(data_start) != Some(tensors.data_len() as u64) {
            return Err(damaged());
        }
        Ok(Self { path: path.into(), file, tensors, data_start })
    }

    pub fn find(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        let refuse = |cause: String| unusable(&self.path, format!("its tensor {name} {cause}"));
        let info = self.tensors.info(name).or_else(|| self.tensors.info(&format!("bert.{name}")));
        let info = info.ok_or_else(|| refuse("is missing".into()))?;
        if info.shape != shape {
            return Err(refuse(format!("has the shape {:?}, not {shape:?}", info.shape)));
        }
        if !matches!(info.dtype, Dtype::F32 | Dtype::F16) {
            return Err(refuse(format!("holds {:?}, not F32 or F16", info.dtype)));
        }
        let start = self.data_start + info.data_offsets.0 as u64;
        Ok(Tensor { start, half: info.dtype == Dtype::F16 })
    }

    /// Appends a range of the tensor's numbers to `out`.
    pub fn read(&self, tensor: &Tensor, range: Range<usize>, out: &mut Vec<f32>) -> Result<()> {
        let size = if tensor.half { 2 } else { 4 };
        let mut bytes = vec![0; range.len() * size];
        self.file
            .read_exact_at(&mut bytes, tensor.start + (range.start * size) as u64)
            .doing(format_args!("read {}", self.path.display()))?;
        if tensor.half {
            out.extend(bytes.as_chunks().0.iter().map(|half| widen(u16::from_le_bytes(*half))));
        } else {
            out.extend(bytes.as_chunks().0.iter().map(|full| f32::from_le_bytes(*full)));
        }
        Ok(())
    }

    pub fn whole(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let mut out = Vec::new();
        self.read(&self.find(name, shape)?, 0..shape.iter().product(), &mut out)?;
        Ok(out)
    }
}

/// Moves a finite half's bits into place; the factor makes up for the exponents' different biases.
fn widen(half: u16) -> f32 {
    let half = u32::from(half);
    f32::from_bits((half & 0x8000) << 16 | (half & 0x7fff) << 13) * (1u128 << 112) as f32
}
