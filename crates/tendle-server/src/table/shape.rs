//! What a handler's types say about its operation.

use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

tendle_core::words! {
    /// Who may call an operation, from the most callers to the fewest.
    pub enum Access {
        Public = "public",
        Account = "account",
        Administrator = "administrator",
        Local = "local",
    }
}

/// An argument of a handler.
pub trait Part {
    /// Whom it lets through.
    const ACCESS: Access = Access::Public;

    fn describe(_: &mut Sketch) {}
}

/// What a handler returns.
pub trait Answer: axum::response::IntoResponse {
    fn describe(sketch: &mut Sketch);
}

#[diagnostic::on_unimplemented(
    note = "each argument needs a `Part` (see table/parts.rs), and its JSON a `JsonSchema`"
)]
pub trait Operation<Parts> {
    fn access() -> Access;
    fn describe(sketch: &mut Sketch);
}

macro_rules! operations {
    () => { operations!(@one); };
    ($first:ident $($rest:ident)*) => {
        operations!(@one $first $($rest)*);
        operations!($($rest)*);
    };
    (@one $($part:ident)*) => {
        impl<Handler, Work, $($part: Part),*> Operation<($($part,)*)> for Handler
        where
            Handler: FnOnce($($part),*) -> Work,
            Work: Future<Output: Answer>,
        {
            fn access() -> Access {
                Access::Public $(.max($part::ACCESS))*
            }

            fn describe(sketch: &mut Sketch) {
                $($part::describe(sketch);)*
                Work::Output::describe(sketch);
            }
        }
    };
}

operations!(A B C D E F G);

/// One operation of the document, as its parts fill it in.
pub struct Sketch<'a> {
    /// Documents have names, and are shared among operations.
    pub(super) documents: &'a mut SchemaGenerator,
    pub(super) query: Vec<Value>,
    pub(super) body: Map<String, Value>,
    pub(super) responses: Map<String, Value>,
}

impl Sketch<'_> {
    pub fn query<T: JsonSchema>(&mut self) {
        let schema = request_schema::<T>();
        let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let required = required.iter().any(|each| each == name);
            self.query
                .push(json!({"name": name, "in": "query", "required": required, "schema": field}));
        }
    }

    pub fn takes<T: JsonSchema>(&mut self, media: &str) {
        self.body.insert(media.into(), json!({"schema": request_schema::<T>()}));
    }

    pub fn takes_bytes(&mut self) {
        self.body.insert("application/octet-stream".into(), json!({}));
    }

    pub fn gives<T: JsonSchema>(&mut self, status: u16, media: &str, description: &str) {
        let schema = self.documents.subschema_for::<T>();
        self.response(status, description)["content"][media] = json!({"schema": schema});
    }

    pub fn gives_bytes(&mut self, status: u16, media: &str, description: &str) {
        self.response(status, description)["content"][media] = json!({});
    }

    pub fn response(&mut self, status: u16, description: &str) -> &mut Value {
        self.responses
            .entry(status.to_string())
            .or_insert_with(|| json!({"description": description}))
    }
}

/// Spelt out in place, since a type has other required fields in a request than in an answer.
fn request_schema<T: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    settings.into_generator().subschema_for::<T>().into()
}
