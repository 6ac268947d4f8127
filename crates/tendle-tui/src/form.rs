//! A few fields that add up to a command.

mod field;

use std::any::Any;

use crossterm::event::Event;
use futures_util::future::LocalBoxFuture;
use ratatui::{
    Frame,
    layout::{Constraint, Layout, Rect},
    text::{Line, Text},
    widgets::Clear,
};
use tendle_core::{Error, Result, provider::Secret};

pub use self::field::{Field, Fields};
use crate::{
    app::{App, Overlay},
    child::{self, Said},
    keys::Key,
    slash::Plan,
    style::{self, ACCENT, BAD, BOX, FAINT, PLAIN, legend, rows},
    wrap,
};

/// What a form does when it is sent.
pub enum Step {
    Run(Order),
    /// For what a command's exit status cannot tell.
    Call(LocalBoxFuture<'static, Result<Said>>),
    /// This one comes first.
    Ask(Form),
}

pub struct Order {
    pub plan: Plan,
    pub folder: Option<std::path::PathBuf>,
    /// It goes to the command's stdin.
    pub secret: Option<Secret>,
}

impl Order {
    pub fn of(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { plan: Plan::of(words), folder: None, secret: None }
    }
}

pub trait Purpose: Any {
    /// After each change, since some fields depend on others.
    fn arrange(&mut self, _: &mut Fields) {}

    fn step(&self, fields: &mut Fields) -> Result<Step>;

    /// True if nothing is wrong, and the error only asks for the user's word.
    fn is_question(&mut self, _: &mut Fields, _: &mut Error) -> bool {
        false
    }

    fn working(&self, _: &Fields) -> &'static str {
        "Working…"
    }

    /// The form is closed by then.
    fn done(&self, _: &Fields, app: &mut App, said: Said) {
        app.say(said.answer);
    }
}

pub struct Form {
    title: String,
    pub note: String,
    /// What Enter does.
    action: &'static str,
    pub fields: Fields,
    purpose: Box<dyn Purpose>,
    error: Option<Error>,
    question: Option<Error>,
    /// The number of the command that runs for it.
    running: Option<u64>,
}

impl Form {
    pub fn new(
        title: impl Into<String>,
        note: impl Into<String>,
        action: &'static str,
        fields: Vec<Field>,
        mut purpose: impl Purpose,
    ) -> Self {
        let (title, note, mut fields) = (title.into(), note.into(), Fields::of(fields));
        purpose.arrange(&mut fields);
        let (error, question, running) = Default::default();
        Self { title, note, action, fields, purpose: Box::new(purpose), error, question, running }
    }

    pub fn legend(&self, width: u16) -> Line<'static> {
        match self.running {
            Some(_) => legend(&[("Esc", "let it go on unseen")], width),
            None => {
                let keys = [
                    ("Enter", self.action),
                    ("Tab ↑↓", "field"),
                    ("←→", "choose"),
                    ("Esc", "cancel"),
                ];
                legend(&keys, width)
            }
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        let width = area.width - BOX.0;
        let mut foot = match (&self.error, self.running) {
            (_, Some(_)) => wrap::text(self.purpose.working(&self.fields), ACCENT, width),
            (Some(error), _) => {
                let message = wrap::text(&format!("✗ {}", error.message), BAD, width);
                [message, wrap::text(&error.hint, PLAIN, width)].concat()
            }
            (None, _) => match &self.question {
                Some(it) => wrap::text(&format!("{}\n{}", it.message, it.hint), ACCENT, width),
                None => wrap::text(self.fields.help(), FAINT, width),
            },
        };
        foot.resize(foot.len().max(2), Line::default());
        let (mut note, fields) = (wrap::text(&self.note, PLAIN, width), self.fields.height());
        note.extend((!note.is_empty()).then(Line::default));
        let wanted = rows(note.len() + foot.len() + 1).saturating_add(fields + BOX.1);
        let is_roomy = wanted <= area.height;
        let area = style::foot_of(area, wanted);
        let block = style::boxed(&self.title, ACCENT);
        let inner = block.inner(area);
        let foot_rows = rows(foot.len()).min(if is_roomy { u16::MAX } else { inner.height / 2 });
        let note_rows = rows(note.len()).min((inner.height - foot_rows).saturating_sub(fields));
        let heights =
            [note_rows.into(), Constraint::Fill(1), u16::from(is_roomy).into(), foot_rows.into()];
        let [above, middle, _, below] = Layout::vertical(heights).areas(inner);
        frame.render_widget(Clear, area);
        frame.render_widget(block, area);
        frame.render_widget(Text::from(note), above);
        self.fields.draw(frame, middle, self.running.is_none());
        frame.render_widget(Text::from(foot), below);
    }
}

impl App {
    fn form(&mut self) -> Option<&mut Form> {
        match self.overlays.last_mut()? {
            Overlay::Form(form) => Some(form),
            _ => None,
        }
    }

    /// If the form on top has that purpose.
    pub fn change_form<P: Purpose>(&mut self, change: impl FnOnce(&mut P, &mut Fields)) -> bool {
        let Some(Form { purpose, fields, .. }) = self.form() else { return false };
        let Some(purpose) = (&mut **purpose as &mut dyn Any).downcast_mut::<P>() else {
            return false;
        };
        change(purpose, fields);
        purpose.arrange(fields);
        true
    }

    pub fn on_form_key(&mut self, key: Key, event: &Event) {
        let Some(form) = self.form() else { return };
        match key {
            _ if key.backs_out() => _ = self.overlays.pop(),
            _ if form.running.is_some() => {}
            Key::Enter => self.send_form(),
            _ => {
                (form.error, form.question) = (form.fields.on_key(key, event).err(), None);
                form.purpose.arrange(&mut form.fields);
            }
        }
    }

    pub fn send_form(&mut self) {
        let link = self.check_link();
        let Some(form) = self.form() else { return };
        match link.and_then(|()| form.purpose.step(&mut form.fields)) {
            Err(error) => form.error = Some(error),
            Ok(Step::Ask(first)) => self.overlays.push(Overlay::Form(first)),
            Ok(Step::Run(Order { plan, folder, secret })) => {
                let command = child::command(self, &plan);
                let work = async {
                    let mut command = command?;
                    if let Some(folder) = folder {
                        command.env("PWD", &folder).current_dir(folder);
                    }
                    child::ask(command, secret).await
                };
                self.run_for_form(work);
            }
            Ok(Step::Call(work)) => self.run_for_form(work),
        }
    }

    fn run_for_form(&mut self, work: impl Future<Output = Result<Said>> + 'static) {
        let Some(form) = self.form() else { return };
        let number = tendle_api::random_id().0;
        (form.running, form.error, form.question) = (Some(number), None, None);
        self.mail.errand(work, move |app, outcome| app.end_form(number, outcome));
    }

    fn end_form(&mut self, number: u64, outcome: Result<Said>) {
        match (self.form().filter(|form| form.running == Some(number)), outcome) {
            (None, outcome) => self.report(outcome.map(|said| said.answer)),
            (Some(form), Err(mut error)) => {
                form.running = None;
                match form.purpose.is_question(&mut form.fields, &mut error) {
                    true => form.question = Some(error),
                    false => form.error = Some(error),
                }
            }
            (Some(_), Ok(said)) => {
                if let Some(Overlay::Form(form)) = self.overlays.pop() {
                    form.purpose.done(&form.fields, self, said);
                }
            }
        }
    }
}
