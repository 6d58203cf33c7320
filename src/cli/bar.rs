//! The progress bar of a long wait, on a terminal. Whatever is printed next takes its place.

use std::{
    sync::{Mutex, PoisonError},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const TICK: Duration = Duration::from_millis(120);

/// There is one terminal, and the thread that answers Ctrl-C prints to it too.
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

pub fn is_possible() -> bool {
    !ProgressDrawTarget::stderr().is_hidden()
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ")
}

/// `count` is how many are done, and of how many. Without any, the bar is a spinner.
pub fn show(message: &str, count: Option<(usize, usize)>) {
    let mut shown = SHOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let bar = shown.get_or_insert_with(|| {
        let bar = ProgressBar::no_length().with_style(style("{spinner} {elapsed} {wide_msg}"));
        bar.enable_steady_tick(TICK);
        bar
    });
    if let Some((done, total)) = count {
        if bar.length().is_none() {
            bar.set_style(style("[{bar:16}] {pos}/{len} {elapsed} {wide_msg}"));
        }
        bar.update(|state| {
            state.set_len(total as u64);
            state.set_pos(done as u64);
        });
    }
    bar.set_message(message.replace(char::is_control, " "));
}

pub fn clear() {
    if let Some(bar) = SHOWN.lock().unwrap_or_else(PoisonError::into_inner).take() {
        bar.finish_and_clear();
    }
}
