"""The file inside a multipart upload."""

import math
from io import BytesIO
from typing import cast

from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, parse_options_header

from service.errors import InvalidRequest

_REMEDY = "Send one part, a file named `file`, and put the options in the query string."


def uploaded_file(content_type: str, body: bytes) -> bytes:
    """The content of the upload's only part, which is named `file`."""
    files: list[File] = []

    def keep(part: Field | File) -> None:
        if files or not isinstance(part, File) or part.field_name != b"file":
            raise InvalidRequest.at("/file", f"The upload has an unexpected part. {_REMEDY}")
        files.append(part)

    try:
        parser = FormParser(
            "multipart/form-data",
            on_field=keep,
            on_file=keep,
            boundary=parse_options_header(content_type)[1].get(b"boundary"),
            config={"MAX_MEMORY_FILE_SIZE": math.inf},  # observations never touch the disk
        )
        parser.write(body)
        parser.finalize()
    except FormParserError:
        raise InvalidRequest.at("", f"The multipart body is malformed. {_REMEDY}") from None
    if not files:
        raise InvalidRequest.at("/file", f"The upload holds no complete file. {_REMEDY}")
    return cast(BytesIO, files[0].file_object).getvalue()
