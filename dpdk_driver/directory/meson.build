runtime_sources += files(
  'client_watch.c',
  'control_files.c',
  'directory.c',
  'folder.c',
  'huge_folder.c',
  'log_store.c',
  'predecessor.c',
  'storage.c',
)
