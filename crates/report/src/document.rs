//! A report that is written once, and printed in a terminal or saved as one page.

use std::fmt::Write;

use unicode_width::UnicodeWidthStr;

use crate::markup::{Escaped, plain};
use crate::{Picture, Table};

/// Where paragraphs wrap in the terminal.
const COLUMNS: usize = 100;

/// Sections of paragraphs, tables and figures. All that is given to it is text, never markup.
#[derive(Clone, Debug)]
pub struct Document {
    title: String,
    blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
enum Block {
    Section(String),
    Paragraph(String),
    Table(Table),
    Figures(Vec<Picture>, String),
    Listing(String, String),
}

impl Document {
    pub fn new(title: &str) -> Self {
        Self {
            title: plain(title),
            blocks: Vec::new(),
        }
    }

    fn add(&mut self, block: Block) -> &mut Self {
        self.blocks.push(block);
        self
    }

    /// Starts a section.
    pub fn section(&mut self, heading: &str) -> &mut Self {
        self.add(Block::Section(plain(heading)))
    }

    pub fn paragraph(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.add(Block::Paragraph(plain(text.as_ref())))
    }

    pub fn table(&mut self, table: Table) -> &mut Self {
        self.add(Block::Table(table))
    }

    /// A picture, which only the page shows.
    pub fn figure(&mut self, picture: Picture, caption: &str) -> &mut Self {
        self.figures([picture], caption)
    }

    /// Pictures with one caption, side by side where they fit.
    pub fn figures(
        &mut self,
        pictures: impl IntoIterator<Item = Picture>,
        caption: &str,
    ) -> &mut Self {
        self.add(Block::Figures(
            pictures.into_iter().collect(),
            caption.into(),
        ))
    }

    /// Lines with tabs between their cells, which only the page shows, folded away under `summary`.
    pub fn listing(&mut self, summary: &str, lines: String) -> &mut Self {
        self.add(Block::Listing(summary.into(), lines))
    }

    /// For the terminal.
    pub fn text(&self) -> String {
        let underlined =
            |text: &str, mark: &str| format!("{text}\n{}\n", mark.repeat(text.width()));
        let mut out = underlined(&self.title, "=");
        for block in &self.blocks {
            match block {
                Block::Section(heading) => out += &format!("\n{}", underlined(heading, "-")),
                Block::Paragraph(text) => write_wrapped(text, &mut out),
                Block::Table(table) => {
                    out.push('\n');
                    table.write_text(&mut out);
                }
                Block::Figures(..) | Block::Listing(..) => {}
            }
        }
        out
    }

    /// A page that needs no other file, and runs no script.
    pub fn html(&self) -> String {
        let (title, style) = (Escaped(&self.title), include_str!("page.css"));
        let mut out = format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\"/>\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"/>\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\"/>\n\
             <title>{title}</title>\n<style>\n{style}</style>\n</head>\n<body>\n<h1>{title}</h1>\n<nav>\n"
        );
        for (index, block) in self.blocks.iter().enumerate() {
            if let Block::Section(heading) = block {
                let _ = writeln!(out, "<a href=\"#s{index}\">{}</a>", Escaped(heading));
            }
        }
        out.push_str("</nav>\n");
        for (index, block) in self.blocks.iter().enumerate() {
            match block {
                Block::Section(heading) => {
                    out += &format!("<h2 id=\"s{index}\">{}</h2>\n", Escaped(heading))
                }
                Block::Paragraph(text) => out += &format!("<p>{}</p>\n", Escaped(text)),
                Block::Table(table) => table.write_html(&mut out),
                Block::Figures(pictures, caption) => {
                    let pictures: String = pictures.iter().map(Picture::svg).collect();
                    let caption = Escaped(caption);
                    out += &format!(
                        "<figure><div>\n{pictures}</div><figcaption>{caption}</figcaption></figure>\n"
                    );
                }
                Block::Listing(summary, lines) => {
                    out += &format!("<details><summary>{}</summary><pre>", Escaped(summary));
                    for line in lines.lines() {
                        let cells: Vec<_> = line
                            .split('\t')
                            .map(|cell| Escaped(cell).to_string())
                            .collect();
                        out += &(cells.join("\t") + "\n");
                    }
                    out.push_str("</pre></details>\n");
                }
            }
        }
        out + "</body>\n</html>\n"
    }
}

fn write_wrapped(text: &str, out: &mut String) {
    let mut filled = COLUMNS;
    for word in text.split(' ') {
        filled += 1 + word.width();
        if filled > COLUMNS {
            out.push('\n');
            filled = word.width();
        } else {
            out.push(' ');
        }
        out.push_str(word);
    }
    out.push('\n');
}
