runtime_sources += files(
  'client_watch.c',
  'control_files.c',
  'directory.c',
  'folder.c',
  'huge_folder.c',
  'inheritance.c',
  'log_store.c',
  'old_logs.c',
  'predecessor.c',
  'storage.c',
)
