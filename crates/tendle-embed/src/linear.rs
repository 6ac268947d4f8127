//! A dense layer in eight-bit integers.
//!
//! Each output's weights and each token's inputs have a scale of their own, so a text's vector
//! does not depend on the texts it was batched with.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::{Isa, SimdOp};
use rten_tensor::Matrix;
use rten_vecmath::MinMax;
use tendle_core::Result;

use crate::weights::Weights;

/// The kernels are slow on a tile that is not full, so rows are padded to a multiple of this.
const TILE_ROWS: usize = 8;

/// The kernel for this CPU, and buffers that one layer after another reuses.
#[derive(Default)]
pub struct Scratch {
    gemm: GemmExecutor<u8, i8, i32>,
    inputs: Vec<u8>,
    zeros: Vec<u8>,
    scales: Vec<f32>,
    sums: Vec<i32>,
}

pub struct Linear {
    inputs: usize,
    packed: PackedBMatrix<i8>,
    scales: Vec<f32>,
    bias: Vec<f32>,
}

impl Linear {
    /// Joins the layers in `names`, which take the same input, into one.
    pub fn load(
        weights: &Weights,
        names: &[String],
        [outputs, inputs]: [usize; 2],
        scratch: &Scratch,
    ) -> Result<Self> {
        // Without VNNI, x86 adds pairs of products in 16 bits, which full weights would overflow.
        let largest = if scratch.gemm.may_saturate() { 64.0 } else { 127.0 };
        let (mut scales, mut bias, mut rounded) = (Vec::new(), Vec::new(), Vec::new());
        let mut buffer = Vec::new();
        for name in names {
            bias.extend(weights.whole(&format!("{name}.bias"), &[outputs])?);
            let matrix = weights.whole(&format!("{name}.weight"), &[outputs, inputs])?;
            for row in matrix.chunks_exact(inputs) {
                let (low, high) = MinMax::new(row).dispatch();
                let scale = (high.max(-low) / largest).max(f32::MIN_POSITIVE);
                let bytes = room(&mut buffer, inputs);
                Quantize { row, scale, zero: 128, bytes }.dispatch();
                rounded.extend(bytes.iter().map(|byte| (byte ^ 128).cast_signed()));
                scales.push(scale);
            }
        }
        let matrix = Matrix::from_data([scales.len(), inputs], &rounded[..]);
        Ok(Self { inputs, packed: scratch.gemm.prepack_b(matrix.transposed()), scales, bias })
    }

    /// Gives one row of `output` for each row of `input`.
    pub fn apply<'a>(
        &self,
        input: &[f32],
        output: &'a mut Vec<f32>,
        scratch: &mut Scratch,
    ) -> &'a mut [f32] {
        let Scratch { gemm, inputs, zeros, scales, sums } = scratch;
        let rows = input.len() / self.inputs;
        let padded = rows.next_multiple_of(TILE_ROWS);
        let inputs = room(inputs, padded * self.inputs);
        zeros.clear();
        scales.clear();
        for (row, bytes) in
            input.chunks_exact(self.inputs).zip(inputs.chunks_exact_mut(self.inputs))
        {
            let (low, high) = MinMax::new(row).dispatch();
            let (low, high) = (low.min(0.0), high.max(0.0));
            let scale = ((high - low) / 255.0).max(f32::MIN_POSITIVE);
            let zero = (0.5 - low / scale) as u8;
            Quantize { row, scale, zero, bytes }.dispatch();
            zeros.push(zero);
            scales.push(scale);
        }
        zeros.resize(padded, 0);

        let sums = room(sums, padded * self.bias.len());
        let output = room(output, rows * self.bias.len());
        let inputs = Matrix::from_data([padded, self.inputs], &*inputs);
        let a_quant = Some(QuantParams { zero_point: &zeros[..] });
        let options = GemmOptions { a_quant, ..Default::default() };
        gemm.gemm(sums, GemmInputA::Unpacked(inputs), GemmInputB::Packed(&self.packed), options)
            .expect("the shapes were checked on loading");
        Rescale { layer: self, sums, scales, output }.dispatch();
        output
    }
}

/// The start of a buffer that never shrinks, and so is seldom filled.
pub fn room<T: Copy + Default>(buffer: &mut Vec<T>, size: usize) -> &mut [T] {
    if buffer.len() < size {
        buffer.resize(size, T::default());
    }
    &mut buffer[..size]
}

/// Plain loops, here and below, which `dispatch` has compiled for each width of vector.
/// rten-vecmath has this one too, but its intrinsics are not inlined, which costs a fifth in all.
struct Quantize<'a> {
    row: &'a [f32],
    scale: f32,
    zero: u8,
    bytes: &'a mut [u8],
}

impl SimdOp for Quantize<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        // From here up a float has no fraction: adding it rounds, and leaves the integer's bits.
        const WHOLE: f32 = (1 << 23) as f32;
        let (factor, zero) = (self.scale.recip(), f32::from(self.zero));
        for (byte, x) in self.bytes.iter_mut().zip(self.row) {
            *byte = ((x * factor + zero).clamp(0.0, 255.0) + WHOLE).to_bits() as u8;
        }
    }
}

struct Rescale<'a> {
    layer: &'a Linear,
    sums: &'a [i32],
    scales: &'a [f32],
    output: &'a mut [f32],
}

impl SimdOp for Rescale<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        let width = self.layer.bias.len();
        let rows = self.output.chunks_exact_mut(width).zip(self.sums.chunks_exact(width));
        for ((output, sums), row_scale) in rows.zip(self.scales) {
            let columns = self.layer.scales.iter().zip(&self.layer.bias);
            for ((output, sum), (scale, bias)) in output.iter_mut().zip(sums).zip(columns) {
                *output = *sum as f32 * row_scale * scale + bias;
            }
        }
    }
}
