//! A tree in the terminal.

use unicode_width::UnicodeWidthStr;

use super::{Placed, TreeDrawing};

impl Placed {
    fn shown(&self) -> String {
        format!("{}{}", self.label, if self.is_marked { "*" } else { "" })
    }
}

impl TreeDrawing {
    /// The tree above its sentence if that fits in `columns`, and otherwise with a token a line.
    pub fn text(&self, columns: usize) -> String {
        let labels: Vec<String> = self.nodes.iter().map(Placed::shown).collect();
        // With even widths, a tag and its token share a column.
        let room = |label: &String| (label.width() + 1).next_multiple_of(2) as f64;
        let (middles, width) = self.places(&labels.iter().map(room).collect::<Vec<_>>());
        match width as usize <= columns {
            true => self.upright(labels, &middles),
            false => self.outline(&labels),
        }
    }

    fn upright(&self, labels: Vec<String>, middles: &[f64]) -> String {
        let column = |at: usize| middles[at] as usize - 1;
        let top = self.nodes[0].row;
        // Each row is a line of labels and a line of edges: pieces of text, each at its column.
        let line_of = |row: usize| 2 * (top - row);
        let mut lines = vec![Vec::new(); line_of(0) + 1];
        for (at, (node, label)) in self.nodes.iter().zip(labels).enumerate() {
            let line = line_of(node.row);
            lines[line].push((column(at) - label.width() / 2, label));
            let columns: Vec<_> = node.children.iter().map(|&child| column(child)).collect();
            if !columns.is_empty() {
                lines[line + 1].push(fork(column(at), &columns));
            }
            for &child in &node.children {
                for line in &mut lines[line + 2..line_of(self.nodes[child].row)] {
                    line.push((column(child), "│".into()));
                }
            }
        }
        // Tags sit right on their tokens, unless some token shares its parent.
        if top > 0 && lines[line_of(1) + 1].iter().all(|piece| piece.1 == "│") {
            lines.remove(line_of(1) + 1);
        }
        let mut out = String::new();
        for mut pieces in lines {
            pieces.sort();
            let mut filled = 0;
            for (column, text) in pieces {
                out += &" ".repeat(column.saturating_sub(filled));
                out += &text;
                filled = column.max(filled) + text.width();
            }
            out.push('\n');
        }
        out
    }

    fn outline(&self, labels: &[String]) -> String {
        let mut out = String::new();
        // Each node to come, with the start of its own line and of its descendants' lines.
        let mut pending = vec![(0, String::new(), String::new())];
        while let Some((at, lead, indent)) = pending.pop() {
            out += &(lead + &labels[at]);
            match &self.nodes[at].children[..] {
                &[only] if self.nodes[only].row == 0 => out += &format!(" {}", labels[only]),
                children => {
                    for (from_end, &child) in children.iter().rev().enumerate() {
                        let [own, below] = if from_end == 0 {
                            ["└ ", "  "]
                        } else {
                            ["├ ", "│ "]
                        };
                        pending.push((child, indent.clone() + own, indent.clone() + below));
                    }
                }
            }
            out.push('\n');
        }
        out
    }
}

/// The lines from a parent's column to its children's, and the column where they start.
fn fork(parent: usize, children: &[usize]) -> (usize, String) {
    let (first, last) = (
        parent.min(children[0]),
        parent.max(children[children.len() - 1]),
    );
    let joint = |at: usize| {
        let joints = match (at == parent, children.binary_search(&at).is_ok()) {
            _ if first == last => ['│'; 3],
            (true, true) => ['├', '┼', '┤'],
            (true, false) => ['└', '┴', '┘'],
            (false, true) => ['┌', '┬', '┐'],
            (false, false) => ['─'; 3],
        };
        joints[usize::from(at > first) + usize::from(at == last)]
    };
    (first, (first..=last).map(joint).collect())
}
