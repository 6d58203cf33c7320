//! Finds a node in YAML text, for messages.

use anyhow::Result;
use serde_saphyr::granit_parser::{Event, Parser};

use super::json::child_pointer;

/// The line of the node at `pointer` in the `document`th non-empty document, or of its nearest ancestor.
pub fn line_of(text: &str, document: usize, pointer: &str) -> usize {
    enum Frame {
        Sequence(usize),
        Mapping(Option<String>),
    }
    let mut stack: Vec<(String, Frame)> = Vec::new();
    let (mut documents, mut nearest) = (0, (0, 1));
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        if matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. }) {
            stack.pop();
        }
        if !event.is_node() {
            continue;
        }
        let path = match stack.last_mut() {
            None if event.scalar().is_some_and(|(text, _)| ["", "~", "null"].contains(&text)) => continue,
            None if documents > document => break,
            None => {
                documents += 1;
                String::new()
            }
            Some((parent, Frame::Sequence(next))) => {
                *next += 1;
                format!("{parent}/{}", *next - 1)
            }
            Some((parent, Frame::Mapping(pending))) => pending.take().unwrap_or_else(|| {
                pending.insert(child_pointer(parent, event.scalar().map_or("", |(key, _)| key))).clone()
            }),
        };
        let on_the_way = pointer.strip_prefix(&path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        if documents == document + 1 && on_the_way && path.len() + 1 > nearest.0 {
            nearest = (path.len() + 1, span.start.line());
        }
        match event {
            Event::SequenceStart { .. } => stack.push((path, Frame::Sequence(0))),
            Event::MappingStart { .. } => stack.push((path, Frame::Mapping(None))),
            _ => {}
        }
    }
    nearest.1
}
