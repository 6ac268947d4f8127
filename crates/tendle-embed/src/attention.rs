//! Self-attention within one text, in full precision.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdOp;
use rten_tensor::Matrix;
use rten_vecmath::Softmax;

use crate::{linear::room, model::Shape};

#[derive(Default)]
pub struct Attention {
    gemm: GemmExecutor,
    scores: Vec<f32>,
    mixed: Vec<f32>,
}

impl Attention {
    /// Each row of `input` is a token's query, key and value.
    pub fn apply(&mut self, shape: &Shape, input: &[f32], output: &mut [f32]) {
        let width = shape.hidden_size;
        let (tokens, head) = (output.len() / width, width / shape.num_attention_heads);
        let scores = room(&mut self.scores, tokens * tokens);
        let mixed = room(&mut self.mixed, tokens * head);
        let multiply = |product: &mut [f32], a: Matrix, b: Matrix, alpha| {
            let options = GemmOptions { alpha, ..Default::default() };
            self.gemm
                .gemm(product, GemmInputA::Unpacked(a), GemmInputB::Unpacked(b), options)
                .expect("the shapes agree");
        };
        for start in (0..width).step_by(head) {
            let [queries, keys, values] = [0, 1, 2].map(|part| {
                let data = &input[part * width + start..];
                Matrix::from_slice_with_strides([tokens, head], data, [3 * width, 1])
                    .expect("a head lies within its row")
            });
            multiply(scores, queries, keys.transposed(), (head as f32).sqrt().recip());
            for row in scores.chunks_exact_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            multiply(mixed, Matrix::from_data([tokens, tokens], &*scores), values, 1.0);
            for (row, mixed) in output.chunks_exact_mut(width).zip(mixed.chunks_exact(head)) {
                row[start..start + head].copy_from_slice(mixed);
            }
        }
    }
}
