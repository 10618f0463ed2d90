test_eal = declare_dependency(
  link_with: static_library('test_eal', 'eal.c', include_directories: root_include, dependencies: dpdk),
  dependencies: dpdk,
)
