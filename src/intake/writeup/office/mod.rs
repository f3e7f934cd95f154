//! Word and OpenDocument files as HTML. It holds the student's own values, so it is cleaned before anyone sees it.
//!
//! The address of a picture is its path in the [`Package`].

mod chart;
mod html;
mod open_document;
mod package;
mod word;
mod xml;

pub use html::absent;
pub use package::Package;

/// The error completes "cannot read the file: ...".
pub fn to_html(package: &Package) -> Result<String, String> {
    let body = match word::main_part(package) {
        Some(part) => word::to_html(package, &part)?,
        None if package.has("content.xml") => open_document::to_html(package)?,
        None => return Err("it is no Word or OpenDocument file".into()),
    };
    Ok(html::join_runs(body))
}
