//! BERT's forward pass. The texts of a batch lie end to end, a row for each token, unpadded.

use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Sum, SumSquareSub};
use tendle_core::Result;

use crate::{
    attention::Attention,
    linear::{self, Linear, room},
    model::Shape,
    weights::{Tensor, Weights},
};

#[derive(Default)]
pub struct Scratch {
    linear: linear::Scratch,
    attention: Attention,
    wide: Vec<f32>,
    attended: Vec<f32>,
    change: Vec<f32>,
}

pub struct Bert {
    shape: Shape,
    weights: Weights,
    words: Tensor,
    /// With the embedding of the first segment added, since every text is one segment.
    positions: Vec<f32>,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    query_key_value: Linear,
    merge: Linear,
    attention_norm: Norm,
    expand: Linear,
    contract: Linear,
    output_norm: Norm,
}

impl Bert {
    pub fn load(shape: Shape, weights: Weights) -> Result<Self> {
        let width = shape.hidden_size;
        let table =
            |name, rows| weights.whole(&format!("embeddings.{name}.weight"), &[rows, width]);
        let words =
            weights.find("embeddings.word_embeddings.weight", &[shape.vocab_size, width])?;
        let segments = table("token_type_embeddings", shape.type_vocab_size)?;
        let mut positions = table("position_embeddings", shape.max_position_embeddings)?;
        positions.chunks_exact_mut(width).for_each(|row| add(row, &segments));
        let norm = Norm::load(&shape, &weights, "embeddings")?;
        let scratch = linear::Scratch::default();
        let layers = (0..shape.num_hidden_layers)
            .map(|index| Layer::load(&shape, &weights, index, &scratch))
            .collect::<Result<_>>()?;
        Ok(Self { shape, weights, words, positions, norm, layers })
    }

    pub fn width(&self) -> usize {
        self.shape.hidden_size
    }

    /// The last layer's row for each token.
    pub fn run(&self, texts: &[Vec<u32>], scratch: &mut Scratch) -> Result<Vec<f32>> {
        let width = self.width();
        let mut state = Vec::new();
        for ids in texts {
            let start = state.len();
            for row in ids.iter().map(|id| *id as usize * width) {
                self.weights.read(&self.words, row..row + width, &mut state)?;
            }
            add(&mut state[start..], &self.positions);
        }
        self.norm.apply(&mut state);

        let Scratch { linear, attention, wide, attended, change } = scratch;
        let attended = room(attended, state.len());
        for layer in &self.layers {
            let projected = layer.query_key_value.apply(&state, wide, linear);
            let mut start = 0;
            for ids in texts {
                let end = start + ids.len() * width;
                let input = &projected[3 * start..3 * end];
                attention.apply(&self.shape, input, &mut attended[start..end]);
                start = end;
            }
            add(&mut state, layer.merge.apply(attended, change, linear));
            layer.attention_norm.apply(&mut state);

            let expanded = layer.expand.apply(&state, wide, linear);
            Gelu {}.map_mut(expanded);
            add(&mut state, layer.contract.apply(expanded, change, linear));
            layer.output_norm.apply(&mut state);
        }
        Ok(state)
    }
}

impl Layer {
    fn load(
        shape: &Shape,
        weights: &Weights,
        index: usize,
        scratch: &linear::Scratch,
    ) -> Result<Self> {
        let (width, wide) = (shape.hidden_size, shape.intermediate_size);
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        let linear = |names: &[String], size| Linear::load(weights, names, size, scratch);
        let heads = ["query", "key", "value"].map(|part| name(&format!("attention.self.{part}")));
        Ok(Self {
            query_key_value: linear(&heads, [width, width])?,
            merge: linear(&[name("attention.output.dense")], [width, width])?,
            attention_norm: Norm::load(shape, weights, &name("attention.output"))?,
            expand: linear(&[name("intermediate.dense")], [wide, width])?,
            contract: linear(&[name("output.dense")], [width, wide])?,
            output_norm: Norm::load(shape, weights, &name("output"))?,
        })
    }
}

struct Norm {
    gain: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn load(shape: &Shape, weights: &Weights, name: &str) -> Result<Self> {
        let read = |part| weights.whole(&format!("{name}.LayerNorm.{part}"), &[shape.hidden_size]);
        Ok(Self { gain: read("weight")?, bias: read("bias")?, epsilon: shape.layer_norm_eps })
    }

    fn apply(&self, rows: &mut [f32]) {
        let width = self.gain.len();
        for row in rows.chunks_exact_mut(width) {
            let mean = Sum::new(row).dispatch() / width as f32;
            let variance = SumSquareSub::new(row, mean).dispatch() / width as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.gain),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(row, options).dispatch();
        }
    }
}

pub fn add(sums: &mut [f32], terms: &[f32]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}
