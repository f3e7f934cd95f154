//! Finds a wheel on the user's indexes and downloads it.

use super::pins::Wheel;
use super::settings::Settings;
use crate::util::error::Trouble;
use crate::util::http::{self, without_credentials};
use indicatif::ProgressBar;
use scraper::Html;
use sha2::{Digest, Sha256};
use std::error::Error;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use ureq::ResponseExt;
use url::Url;

const LARGEST_PAGE: u64 = 32 << 20;
const LARGEST_WHEEL: u64 = 1 << 30;

type Attempt<T> = Result<T, Box<dyn Error>>;

pub struct Downloader<'a> {
    pub settings: &'a Settings,
    pub progress: &'a ProgressBar,
}

struct Body {
    /// Where it came from in the end, which is what its links are relative to.
    url: Url,
    length: u64,
    reader: Box<dyn Read>,
}

impl Downloader<'_> {
    /// Gives the wheel as a nameless file in `folder`, with its hash checked.
    pub fn wheel(&self, wheel: &Wheel, folder: &Path) -> Result<File, Trouble> {
        let project_page =
            |index: &Url| Url::parse(&format!("{}/{}/", index.as_str().trim_end_matches('/'), wheel.project));
        let pages = self.settings.find_links.iter().cloned().chain(self.settings.indexes.iter().flat_map(project_page));
        let mut failures = String::new();
        for page in pages {
            match http::retried(|| self.download(&self.link(&page, wheel)?, wheel, folder), |error| may_pass(&**error))
            {
                Ok(file) => return Ok(file),
                Err(error) => failures += &format!("\n  {}: {error}", without_credentials(&page)),
            }
        }
        Err(Trouble::new(format!("could not fetch {}{failures}", wheel.file)).remedy(
            "check the network, PIP_INDEX_URL, HTTPS_PROXY and PIP_CERT, or install the CUDA toolkit and set GRADE_NVCC",
        ))
    }

    fn link(&self, page: &Url, wheel: &Wheel) -> Attempt<Url> {
        let mut page = page.clone();
        if let Some(folder) = page.to_file_path().ok().filter(|path| page.scheme() == "file" && path.is_dir()) {
            let is_here = folder.join(&wheel.file).exists();
            page = Url::from_file_path(folder.join(if is_here { &wheel.file } else { "index.html" }))
                .map_err(|()| "no such path")?;
            if is_here {
                return Ok(page);
            }
        }
        let (body, mut text) = (self.open(&page)?, Vec::new());
        body.reader.take(LARGEST_PAGE).read_to_end(&mut text)?;
        let html = Html::parse_document(&String::from_utf8_lossy(&text));
        let anchors = html.root_element().descendent_elements().filter(|it| it.value().name() == "a");
        let mut links = anchors.filter_map(|anchor| body.url.join(anchor.attr("href")?).ok());
        let link = links.find(|link| link.path().rsplit('/').next() == Some(&wheel.file));
        let link = link.ok_or("it does not list the file")?;
        if link.scheme() == "file" && page.scheme() != "file" {
            Err("it links to a local file".into())
        } else {
            Ok(link)
        }
    }

    fn download(&self, url: &Url, wheel: &Wheel, folder: &Path) -> Attempt<File> {
        let body = self.open(url)?;
        self.progress.inc_length(body.length);
        let mut reader = self.progress.wrap_read(body.reader.take(LARGEST_WHEEL));
        let (mut file, mut hasher, mut buffer) = (tempfile::tempfile_in(folder)?, Sha256::new(), vec![0; 1 << 16]);
        while let count @ 1.. = reader.read(&mut buffer)? {
            hasher.update(&buffer[..count]);
            file.write_all(&buffer[..count])?;
        }
        if hex(&hasher.finalize()) != wheel.sha256 {
            return Err("the file there is not the one that NVIDIA published (its SHA-256 differs)".into());
        }
        file.rewind()?;
        Ok(file)
    }

    fn open(&self, url: &Url) -> Attempt<Body> {
        if url.scheme() == "file" {
            let file = File::open(url.to_file_path().map_err(|()| "no such path")?)?;
            return Ok(Body { url: url.clone(), length: file.metadata()?.len(), reader: Box::new(file) });
        }
        let agent = self.settings.connection(url).agent(without_credentials(url).as_str())?;
        let mut request = agent.get(without_credentials(url).as_str()).header("Accept", "text/html, */*;q=0.1");
        if let Some((user, password)) = self.settings.credentials(url) {
            request = request.header("Authorization", http::basic(&user, &password));
        }
        let response = request.call()?;
        if !response.status().is_success() {
            return Err(ureq::Error::StatusCode(response.status().as_u16()).into());
        }
        let (url, length) =
            (Url::parse(&response.get_uri().to_string())?, response.body().content_length().unwrap_or(0));
        Ok(Body { url, length, reader: Box::new(response.into_body().into_reader()) })
    }
}

fn may_pass(error: &(dyn Error + 'static)) -> bool {
    let broke_off = |error: &io::Error| error.kind() != io::ErrorKind::NotFound;
    error.downcast_ref().is_some_and(http::may_pass) || error.downcast_ref().is_some_and(broke_off)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
