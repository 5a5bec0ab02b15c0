"""The ends of a JSON Lines file, as the fast path reads them."""

from changeover.fastpath.transcripts import SEARCH_LIMIT_BYTES as SEARCH_LIMIT_BYTES
from changeover.fastpath.transcripts import first_records as first_records
from changeover.fastpath.transcripts import last_records as last_records
