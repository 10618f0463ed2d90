# The tests compile these against the release. Here they are only made known to clang-tidy.
executable('application', 'application.c', dependencies: libramjet, build_by_default: false)
executable(
  'embedder',
  'embedder.c',
  link_with: libramjet_driver_shared,
  include_directories: public_include,
  build_by_default: false,
)
