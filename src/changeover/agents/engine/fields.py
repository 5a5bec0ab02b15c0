"""Values out of vendor JSON, as the fast path reads them."""

from changeover.fastpath.values import count as count
from changeover.fastpath.values import epoch_seconds as epoch_seconds
from changeover.fastpath.values import number as number
from changeover.fastpath.values import object_at as object_at
from changeover.fastpath.values import objects_in as objects_in
from changeover.fastpath.values import text as text
