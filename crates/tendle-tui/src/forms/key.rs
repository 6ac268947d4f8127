//! A provider's key, on the way to a first agent.

use tendle_core::{Name, Provider, Result, provider::Secret};

use super::{free_name, start};
use crate::{
    app::App,
    child::Said,
    form::{Field, Fields, Form, Order, Purpose, Step},
    input::Input,
};

const PROVIDER: &str = "Provider";
const SECRET: &str = "Secret";
const ADDRESS: &str = "Address";
const NAME: &str = "Name";

struct AddKey {
    taken: Vec<Name>,
}

pub fn form(providers: &[Provider], taken: Vec<Name>) -> Form {
    let providers = providers.iter().map(Provider::to_string).collect();
    let secret = "Paste the API key from your provider's console. It is never shown, and not checked before the first call to the model.";
    let address = "The only address that the key is sent to. Change it for a proxy, or for a local server, which may need no secret.";
    let fields = vec![
        Field::choice(PROVIDER, "Whose models the key is for.", providers),
        Field::text(SECRET, secret, "").with(Input::masked()),
        Field::text(ADDRESS, address, ""),
        Field::text(NAME, "What you call this key.", ""),
    ];
    let note = "An agent needs a key for its model. tendle stores it encrypted and adds it to each call, so the agent never sees it.";
    let mut form = Form::new("Add a key", note, "store it and start", fields, AddKey { taken });
    form.fields.focus(SECRET);
    form
}

fn provider(fields: &Fields) -> Provider {
    fields.value(PROVIDER).parse().expect("the options are providers")
}

impl Purpose for AddKey {
    fn arrange(&mut self, fields: &mut Fields) {
        let provider = provider(fields);
        fields.field(ADDRESS).placeholder = provider.default_base_url().into();
        fields.field(NAME).placeholder = free_name(provider.as_str(), self.taken.iter());
    }

    fn step(&self, fields: &mut Fields) -> Result<Step> {
        let name = fields.value_or_usual(NAME).parse::<Name>();
        let name = name.map_err(|error| fields.refuse(NAME, error.to_string()))?;
        let needs_none = fields.value(SECRET).is_empty() && !fields.value(ADDRESS).is_empty();
        let secret = (!needs_none).then(|| fields.required(SECRET)).transpose()?.map(Secret);
        let flags = [
            fields.flag("provider", PROVIDER),
            fields.flag("base-url", ADDRESS),
            needs_none.then(|| "--no-secret".into()),
        ];
        let words = ["key", "add", name.as_str()].map(String::from);
        Ok(Step::Run(Order {
            secret,
            ..Order::of(words.into_iter().chain(flags.into_iter().flatten()))
        }))
    }

    fn done(&self, fields: &Fields, app: &mut App, said: Said) {
        app.say(said.answer);
        if let Ok(name) = fields.value_or_usual(NAME).parse() {
            start::go_on_with(app, name, provider(fields));
        }
    }
}
