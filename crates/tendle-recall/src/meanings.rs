//! The entries' vectors, and how near each is to a cue's.
//!
//! Models differ in how widely their cosines spread, and the entries of a scope have much in common.
//! So angles are measured from the scope's mean, and reported in standard deviations.

use multiversion::multiversion;

use crate::{Slot, Vector};

/// This many vectors stand for all in the mean and the covariance.
const SAMPLE: usize = 1024;
/// A direction counts half if it holds this share of the scope's variance.
const COMMON: f32 = 0.025;
const SOLVER_STEPS: usize = 4;
/// Lengths and deviations below this are rounding noise.
const NOISE: f32 = 0.02;

#[derive(Default)]
pub struct Meanings {
    width: usize,
    /// One row for each slot.
    codes: Vec<i8>,
    /// Zero for a slot that has no vector.
    scales: Vec<f32>,
}

impl Meanings {
    /// Ignores a vector that cannot be compared with the others.
    pub fn set(&mut self, slot: Slot, vector: &Vector) {
        let Some(scale) = vector.scale() else { return };
        if self.width == 0 {
            self.width = vector.0.len();
        }
        if self.width != vector.0.len() {
            return;
        }
        let slot = slot as usize;
        if self.scales.len() <= slot {
            self.scales.resize(slot + 1, 0.0);
            self.codes.resize((slot + 1) * self.width, 0);
        }
        self.scales[slot] = scale;
        self.codes[slot * self.width..][..self.width].copy_from_slice(&vector.0);
    }

    pub fn unset(&mut self, slot: Slot) {
        if let Some(scale) = self.scales.get_mut(slot as usize) {
            *scale = 0.0;
        }
    }

    pub fn has(&self, slot: usize) -> bool {
        self.scales.get(slot).is_some_and(|&scale| scale > 0.0)
    }

    /// A standard score for each of `slots` slots, zero where there is no vector.
    pub fn nearness(&self, cue: &Vector, slots: usize) -> Option<Vec<f32>> {
        let cue_scale = cue.scale()?;
        let present: Vec<usize> = (0..self.scales.len()).filter(|&slot| self.has(slot)).collect();
        if present.is_empty() || cue.0.len() != self.width {
            return None;
        }
        let sample = Sample::of(self, &present);
        let centred =
            cue.0.iter().zip(&sample.mean).map(|(&code, mean)| f32::from(code) * cue_scale - mean);
        let direction = sample.without_the_common(centred.collect());
        let (offset, mean_square) =
            (inner(&direction, &sample.mean), inner(&sample.mean, &sample.mean));
        let (direction, mean) = (Probe::new(&direction), Probe::new(&sample.mean));

        let mut scores = vec![0.0; slots];
        let (mut sum, mut squares) = (0.0, 0.0);
        for &slot in &present {
            let (row, scale) = self.row(slot);
            let length =
                (1.0 - 2.0 * scale * mean.dot(row) + mean_square).max(NOISE * NOISE).sqrt();
            scores[slot] = (scale * direction.dot(row) - offset) / length;
            sum += f64::from(scores[slot]);
            squares += f64::from(scores[slot]).powi(2);
        }
        let average = sum / present.len() as f64;
        let deviation = ((squares / present.len() as f64 - average * average).max(0.0).sqrt()
            as f32)
            .max(NOISE);
        for &slot in &present {
            scores[slot] = (scores[slot] - average as f32) / deviation;
        }
        Some(scores)
    }

    fn row(&self, slot: usize) -> (&[i8], f32) {
        (&self.codes[slot * self.width..][..self.width], self.scales[slot])
    }
}

struct Sample<'a> {
    rows: Vec<(&'a [i8], f32)>,
    mean: Vec<f32>,
}

impl<'a> Sample<'a> {
    fn of(meanings: &'a Meanings, present: &[usize]) -> Self {
        let size = present.len().min(SAMPLE);
        let rows: Vec<_> =
            (0..size).map(|nth| meanings.row(present[nth * present.len() / size])).collect();
        let mut mean = vec![0.0; meanings.width];
        for &(row, scale) in &rows {
            add_row(&mut mean, row, scale / size as f32);
        }
        Self { rows, mean }
    }

    /// Damps the directions in which many entries vary, as rarity does for words. Of length 1.
    ///
    /// Solves `(covariance + ridge) x = cue` by conjugate gradients, which needs no matrix.
    fn without_the_common(&self, cue: Vec<f32>) -> Vec<f32> {
        let ridge = COMMON * (1.0 - inner(&self.mean, &self.mean)).max(NOISE);
        let (mut solution, mut residual, mut step) = (vec![0.0; cue.len()], cue.clone(), cue);
        for _ in 0..SOLVER_STEPS {
            let error = inner(&residual, &residual);
            let mut image = self.covariance_times(&step);
            add(&mut image, &step, ridge);
            let curvature = inner(&step, &image);
            if curvature < 1e-12 {
                break;
            }
            add(&mut solution, &step, error / curvature);
            add(&mut residual, &image, -error / curvature);
            let kept = inner(&residual, &residual) / error;
            step.iter_mut()
                .zip(&residual)
                .for_each(|(step, residual)| *step = residual + kept * *step);
        }
        let length = inner(&solution, &solution).sqrt().max(f32::MIN_POSITIVE);
        solution.iter().map(|value| value / length).collect()
    }

    fn covariance_times(&self, values: &[f32]) -> Vec<f32> {
        let (probe, offset) = (Probe::new(values), inner(values, &self.mean));
        let (mut product, mut total) = (vec![0.0; values.len()], 0.0);
        for &(row, scale) in &self.rows {
            let share = (scale * probe.dot(row) - offset) / self.rows.len() as f32;
            add_row(&mut product, row, share * scale);
            total += share;
        }
        add(&mut product, &self.mean, -total);
        product
    }
}

/// A vector in integers, which multiply with rows fastest.
struct Probe {
    codes: Vec<i16>,
    scale: f32,
}

impl Probe {
    fn new(values: &[f32]) -> Self {
        // As fine as can be without overflowing the sum of a row.
        let steps = (i32::MAX as usize / 128 / values.len()).min(i16::MAX as usize) as f32;
        let scale = values.iter().map(|value| value.abs()).fold(1e-20, f32::max) / steps;
        Self { codes: values.iter().map(|value| (value / scale).round() as i16).collect(), scale }
    }

    fn dot(&self, row: &[i8]) -> f32 {
        dot(&self.codes, row) as f32 * self.scale
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn dot(probe: &[i16], row: &[i8]) -> i32 {
    probe
        .iter()
        .zip(row)
        .fold(0, |sum, (&a, &b)| sum.wrapping_add(i32::from(a).wrapping_mul(i32::from(b))))
}

#[multiversion(targets("x86_64+avx2"))]
fn add_row(sum: &mut [f32], row: &[i8], times: f32) {
    for (sum, &code) in sum.iter_mut().zip(row) {
        *sum += times * f32::from(code);
    }
}

fn add(sum: &mut [f32], values: &[f32], times: f32) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += times * value);
}

fn inner(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
