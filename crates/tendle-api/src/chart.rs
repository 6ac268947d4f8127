//! Spend as a bar chart, for a page that may use neither markup from a string nor inline styles.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_core::budget::Unit;

use crate::{
    Version,
    usage::{Grouping, Row},
};

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "ChartQuery")]
pub struct Query {
    pub by: Grouping,
    pub unit: Unit,
    /// From 1 to 366, in UTC, of which the last is today.
    pub days: u32,
    /// In CSS pixels. The chart's own is the nearest from 240 to 2,400.
    pub width: u32,
}

impl Default for Query {
    fn default() -> Self {
        Self { by: Grouping::Day, unit: Unit::Dollars, days: 30, width: 640 }
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Chart {
    pub schema_version: Version<1>,
    pub by: Grouping,
    pub unit: Unit,
    /// The first day and the last.
    pub from: String,
    pub to: String,
    pub total: Row,
    /// One for each bar, in their order.
    pub rows: Vec<Row>,
    pub svg: Element,
}

/// It has classes, and no colour or font.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "SvgElement")]
pub struct Element {
    pub tag: String,
    pub attributes: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Element>,
}
