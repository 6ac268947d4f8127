//! OpenRouter's own figure for a call's cost, which it adds to the usage of each API that it serves.

use serde::Deserialize;
use serde_json::value::RawValue;
use tendle_core::{Money, money::MAX_COUNT};

#[derive(Deserialize)]
struct Details {
    upstream_inference_cost: Option<f64>,
}

/// From the fields `cost`, `is_byok` and `cost_details`. Others use the first for other things.
pub fn read(
    cost: Option<&RawValue>,
    is_byok: Option<bool>,
    details: Option<&RawValue>,
) -> Option<Money> {
    // With the user's own provider key, `cost` is only OpenRouter's fee.
    let upstream = details
        .filter(|_| is_byok == Some(true))
        .and_then(|it| serde_json::from_str::<Details>(it.get()).ok()?.upstream_inference_cost);
    let dollars = cost?.get().parse::<f64>().ok()? + upstream.unwrap_or(0.0);
    Some(Money(((dollars * 1e9).round() as u64).min(MAX_COUNT)))
}
