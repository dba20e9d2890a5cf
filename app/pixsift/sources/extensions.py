"""What a file's extension says that it is."""

IMAGE_EXTENSIONS = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".tif", ".tiff"}
    | {".bmp", ".gif", ".avif", ".avifs", ".heic", ".heif", ".hif", ".jp2", ".j2k", ".ico"}
    | {".pbm", ".pgm", ".ppm", ".pnm"}
)
VIDEO_EXTENSIONS = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".m2ts"}
    | {".wmv", ".flv", ".ogv"}
)
MEDIA_EXTENSIONS = IMAGE_EXTENSIONS | VIDEO_EXTENSIONS
# Files whose members are read in place.
SHARD_EXTENSIONS = (".tar", ".zip", ".parquet")

# Files that may hold annotations.
JSON_LINES_EXTENSIONS = frozenset({".jsonl", ".ndjson"})
LIST_EXTENSIONS = JSON_LINES_EXTENSIONS | {".csv", ".tsv", ".parquet"}
YAML_EXTENSIONS = frozenset({".yaml", ".yml"})
NAMES_EXTENSIONS = frozenset({".names", ".labels"})
TEXT_EXTENSIONS = LIST_EXTENSIONS | YAML_EXTENSIONS | NAMES_EXTENSIONS | {".json", ".txt", ".xml"}


def extension_of(path: str) -> str:
    return path[path.rfind(".") :].lower()


def is_video(path: str) -> bool:
    return extension_of(path) in VIDEO_EXTENSIONS
