plain_sources = files('address.c', 'allocate.c')
core_sources += plain_sources
core_sources += files(
  'journal.c',
  'pool.c',
  'queue.c',
  'wakeup.c',
)
