core_sources += files(
  'address.c',
  'allocate.c',
  'journal.c',
  'pool.c',
  'queue.c',
  'table.c',
)
