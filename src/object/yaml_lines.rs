//! Finds a node in YAML text, for messages.

use std::collections::HashMap;

use serde_saphyr::granit_parser::{Event, Parser};

use super::json::child_pointer;

/// The number of a node. That of the stream is 0.
type Node = usize;

/// The line of every node of a stream, so that any number of look-ups costs one pass over the text.
#[derive(Debug, Default)]
pub struct Lines {
    /// By parent and step of a JSON pointer.
    children: HashMap<(Node, String), (Node, usize)>,
}

enum Frame {
    Sequence {
        next: usize,
    },
    /// Between a key and its value, it holds the entry's node.
    Mapping(Option<Node>),
}

impl Lines {
    pub fn of(text: &str) -> Self {
        let mut lines = Self::default();
        let mut stack = vec![(0, Frame::Sequence { next: 0 })];
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            if matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. }) {
                stack.pop();
            }
            let Some((parent, frame)) = stack.last_mut().filter(|_| event.is_node()) else { continue };
            let (parent, scalar, line) = (*parent, event.scalar().map(|(text, _)| text), span.start.line());
            let node = match frame {
                Frame::Sequence { .. } if parent == 0 && matches!(scalar, Some("" | "~" | "null")) => continue,
                Frame::Sequence { next } => {
                    *next += 1;
                    lines.add(parent, (*next - 1).to_string(), line)
                }
                Frame::Mapping(entry) => entry.take().unwrap_or_else(|| {
                    let step = child_pointer("", scalar.unwrap_or_default()).split_off(1);
                    *entry.insert(lines.add(parent, step, line))
                }),
            };
            match event {
                Event::SequenceStart { .. } => stack.push((node, Frame::Sequence { next: 0 })),
                Event::MappingStart { .. } => stack.push((node, Frame::Mapping(None))),
                _ => {}
            }
        }
        lines
    }

    fn add(&mut self, parent: Node, step: String, line: usize) -> Node {
        let new = self.children.len() + 1;
        self.children.entry((parent, step)).or_insert((new, line)).0
    }

    /// The line of the node at `pointer` in the `document`th non-empty document, or of its nearest ancestor.
    pub fn find(&self, document: usize, pointer: &str) -> usize {
        let mut nearest = (0, 1);
        for step in [document.to_string()].into_iter().chain(pointer.split('/').skip(1).map(str::to_owned)) {
            let Some(child) = self.children.get(&(nearest.0, step)) else { break };
            nearest = *child;
        }
        nearest.1
    }
}
