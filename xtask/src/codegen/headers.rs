//! One CUDA version's headers, and how to read them as C.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::model::Library;
use crate::fetch::{Cache, entries};
use crate::manifest::{TOOLKITS, Version};
use crate::shell;

/// The headers define these as C++ classes around one 16-bit field.
const HALF_TYPES: &str = "
typedef struct __half { unsigned short bits; } __half;
typedef struct __nv_bfloat16 { unsigned short bits; } __nv_bfloat16;
";

pub struct Headers {
    pub version: Version,
    folders: Vec<PathBuf>,
}

impl Headers {
    /// The headers of every version in the manifest, fetched if need be.
    pub fn pinned(cache: &Cache) -> Result<Vec<Self>> {
        cache.fetch(false)?;
        let versions = TOOLKITS.iter().map(|toolkit| toolkit.version);
        versions
            .map(|version| Self::new(version, cache.folders(version, "include")?))
            .collect()
    }

    /// The headers of a toolkit, given its root or its `include` folder.
    pub fn installed(root: &Path) -> Result<Self> {
        const FILE: &str = "cuda_runtime_api.h";
        let targets = entries(&root.join("targets")).unwrap_or_default();
        let folder = [root.to_owned(), root.join("include")]
            .into_iter()
            .chain(targets.iter().map(|target| target.join("include")))
            .find(|folder| folder.join(FILE).is_file())
            .with_context(|| format!("{} holds no include/{FILE}", root.display()))?;
        let number: u32 = text(&folder.join(FILE))?
            .lines()
            .find_map(|line| {
                line.strip_prefix("#define CUDART_VERSION")?
                    .trim()
                    .parse()
                    .ok()
            })
            .with_context(|| format!("{FILE} does not define CUDART_VERSION"))?;
        Self::new(Version(number / 1000, number % 1000 / 10), vec![folder])
    }

    fn new(version: Version, mut folders: Vec<PathBuf>) -> Result<Self> {
        // cuBLAS includes `nv/target`, which is in none of our wheels and which C does not need.
        let fallback = shell::target_directory().join("xtask/include");
        fs::create_dir_all(fallback.join("nv"))?;
        fs::write(fallback.join("nv/target"), "")?;
        folders.push(fallback);
        Ok(Self { version, folders })
    }

    pub fn compiler_arguments(&self) -> impl Iterator<Item = String> {
        let folders = self.folders.iter();
        folders.map(|folder| format!("-I{}", folder.display()))
    }

    /// A C file that declares all of a library.
    pub fn source(&self, library: Library) -> Result<String> {
        Ok(match library {
            Library::Cudart => "#include <cuda_runtime.h>\n#include <cuComplex.h>\n".to_owned(),
            Library::Cufft => "#include <cufft.h>\n".to_owned(),
            Library::Cublas => {
                let mut files = self.folders.iter().map(|it| it.join("cublas_api.h"));
                let file = files.find(|file| file.is_file());
                let file = file.with_context(|| format!("CUDA {} lacks cuBLAS", self.version))?;
                let hidden = prototypes_for_cpp(&text(&file)?);
                format!("#include <cublas_v2.h>\n{HALF_TYPES}{hidden}")
            }
            // With this, every symbol is declared under its own name, superseded ones included.
            Library::Driver => {
                "#define __CUDA_API_VERSION_INTERNAL\n#include <cuda.h>\n".to_owned()
            }
        })
    }

    /// A C compiler that reads its standard input and finds these headers.
    pub fn compiler(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.args(self.compiler_arguments());
        command.args(["-w", "-x", "c", "-"]).env("LC_ALL", "C");
        command
    }

    /// The body of every macro without parameters that `source` leaves defined.
    pub fn macros(&self, compiler: &str, source: &str) -> Result<BTreeMap<String, String>> {
        let listing = shell::read(self.compiler(compiler).args(["-E", "-dM"]), source)?;
        let definitions = listing
            .lines()
            .filter_map(|line| line.strip_prefix("#define ")?.split_once(' '))
            .filter(|(name, _)| !name.contains('('))
            .map(|(name, body)| (name.to_owned(), body.trim().to_owned()));
        Ok(definitions.collect())
    }
}

fn text(file: &Path) -> Result<String> {
    let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The blocks that only C++ sees and that hold nothing but prototypes: cuBLAS's half-precision
/// functions, which have C linkage all the same.
fn prototypes_for_cpp(header: &str) -> String {
    let blocks = header.split("#if defined(__cplusplus)").skip(1);
    blocks
        .filter_map(|rest| Some(rest.split_once("#endif")?.0))
        .filter(|block| !block.contains(['{', '}']))
        .collect()
}
