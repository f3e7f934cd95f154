//! What a file is, going by its path.

use crate::util::text::file_name;
use unicode_normalization::UnicodeNormalization;

/// Ordered by how much a grade depends on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Compiled on its own.
    Source,
    Header,
    Notebook,
    Document,
    Archive,
    Image,
    Other,
}

const EXTENSIONS: [(Kind, &str); 6] = [
    (Kind::Source, "cu cpp cc cxx c"),
    (Kind::Header, "h cuh hpp hh hxx inl inc tpp ipp"),
    (Kind::Notebook, "ipynb"),
    (
        Kind::Document,
        "md markdown mdown mkd rmd qmd txt text rst adoc asciidoc org tex typ html htm pdf docx odt doc rtf pages \
         pptx odp ppt",
    ),
    (
        Kind::Archive,
        "zip tar gz tgz bz2 xz zst rar 7z zipx tbz tbz2 txz tzst lz lz4 lzma z cab arj lzh sit sitx alz egg iso dmg bundle",
    ),
    (Kind::Image, "png jpg jpeg gif svg webp heic bmp tif tiff"),
];
/// Tables, samples and profiles. Some of them are zips inside.
const DATA: &str = "csv tsv xlsx xlsm xls ods numbers key npy npz pt pth jar whl raw ppm pgm log ptx sqlite ncu-rep \
                    nsys-rep qdrep nvvp nvprof";
/// Extensions that still say what a file is after a browser or an editor has added another.
const TELLING: &str = "cu cuh cpp hpp ipynb zip";
const OTHER_LANGUAGES: &str = "py jl rs go java cs m f f90 cuf hip cl";
const LITTER_FOLDERS: &str = "__macosx __pycache__ node_modules cmakefiles site-packages ipch";
const LITTER_EXTENSIONS: &str = "o obj a lib so dll dylib exe pdb ilk idb exp ncb sdf suo pch gch tlog pyc ii cubin \
                                 fatbin lastbuildstate swp";
const LITTER_FILES: &str = "thumbs.db desktop.ini cmakecache.txt a.out";

/// Whether `word` is one of the space-separated `list`.
pub fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|item| item == word)
}

impl Kind {
    pub fn of(path: &str) -> Self {
        let extension = extension(path);
        if extension.is_empty() {
            return Self::Document;
        }
        EXTENSIONS.iter().find(|(_, list)| listed(list, &extension)).map_or(Self::Other, |(kind, _)| *kind)
    }

    pub fn is_code(self) -> bool {
        self <= Self::Notebook
    }

    pub(super) fn can_be_a_hand_in(self) -> bool {
        matches!(self, Self::Source | Self::Notebook | Self::Archive)
    }
}

/// As [`Kind::of`], but `kernel.cu.txt` is a source and `lab.ipynb.json` a notebook.
pub(super) fn by_name(path: &str) -> Kind {
    let (outer, inner) = (Kind::of(path), without_extension(path));
    let is_added = matches!(outer, Kind::Document | Kind::Other) && !is_data(path) && inner != path;
    let is_telling = listed(TELLING, &extension(inner)) || (extension(inner) == "h" && extension(path) == "txt");
    if is_added && is_telling { Kind::of(inner) } else { outer }
}

/// Whether a file of this name could be anything.
pub(super) fn is_vague(path: &str) -> bool {
    ["", "txt", "text"].contains(&&*extension(path)) || (Kind::of(path) == Kind::Other && !is_data(path))
}

pub(super) fn is_data(path: &str) -> bool {
    listed(DATA, &extension(path)) || (extension(path) == "gz" && listed(DATA, &extension(without_extension(path))))
}

/// Whether it is only there for people to read, as a `Makefile` or `CMakeLists.txt` is not.
pub(super) fn is_prose(path: &str) -> bool {
    let is_for_make = listed("makefile gnumakefile cmakelists.txt", &file_name(path).to_lowercase());
    matches!(by_name(path), Kind::Document | Kind::Image) && !is_for_make
}

pub(super) fn is_in_another_language(path: &str) -> bool {
    listed(OTHER_LANGUAGES, &extension(path))
}

pub fn is_compiled(path: &str) -> bool {
    Kind::of(path) == Kind::Source
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// The file's name without its extension, or without both of `work.tar.gz` and `kernel.cu.txt`.
pub fn stem(path: &str) -> &str {
    let name = without_extension(file_name(path));
    let is_double = is_tar(&extension(name)) || (listed(TELLING, &extension(name)) && by_name(path) != Kind::of(path));
    if is_double { without_extension(name) } else { name }
}

/// A second upload or download of `work.tar.gz` is `work.tar-1.gz` or `work.tar (1).gz`.
pub(super) fn is_tar(extension: &str) -> bool {
    extension.strip_prefix("tar").is_some_and(|copy| !copy.contains(char::is_alphabetic))
}

pub(super) fn without_extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or(path, |(_, extension)| &path[..path.len() - extension.len() - 1])
}

/// In lower case; empty if there is none.
pub fn extension(path: &str) -> String {
    file_name(path).rsplit_once('.').map_or(String::new(), |(_, extension)| extension.to_ascii_lowercase())
}

/// `relative` as seen from `folder`, without `.` and `..`. `None` if it leaves the hand-in.
pub fn join(folder: &str, relative: &str) -> Option<String> {
    if relative.starts_with(['/', '\\']) || relative.contains('\0') {
        return None;
    }
    crate::util::path::inside(&format!("./{folder}/{}", relative.replace('\\', "/")))
}

/// The path for an archive's entry, unless it climbs out. macOS writes accents as characters of their own.
pub(super) fn inside_archive(name: &str) -> Option<String> {
    join("", &name.trim_start_matches(['/', '\\']).nfc().collect::<String>()).filter(|path| !path.is_empty())
}

/// The rest of `path` if it lies in `folder`.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

/// A folder of tools and editors. GitHub shows a README from `.github`, so that one is read.
pub fn is_litter_folder(name: &str) -> bool {
    (name.starts_with('.') && name != ".github") || listed(LITTER_FOLDERS, &name.to_lowercase())
}

/// What compilers, editors and file managers leave behind.
pub fn is_litter(path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    parent(path).split('/').any(is_litter_folder)
        || (path.contains(".github/") && !name.starts_with("readme"))
        || name.starts_with(['.', '~'])
        || name.ends_with('~')
        || name.contains(".cudafe1.")
        || name.ends_with(".fatbin.c")
        || listed(LITTER_FILES, &name)
        || listed(LITTER_EXTENSIONS, &extension(path))
}
