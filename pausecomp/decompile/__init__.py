"""From weights back to a source language, without consulting any source."""
