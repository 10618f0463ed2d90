settings_sources = files(
  'conclude.c',
  'cpus.c',
  'print.c',
  'properties.c',
  'reader.c',
  'rows_foreign.c',
  'rows_host.c',
  'rows_streams.c',
  'table.c',
  'text.c',
  'types.c',
  'types_host.c',
  'types_loss.c',
  'types_names.c',
  'types_network.c',
  'unused.c',
)
core_sources += settings_sources
