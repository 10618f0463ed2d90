resetting_driver = executable('resetting_driver', 'resetting_driver.c', dependencies: runtime)

test(
  'vm',
  find_program('run'),
  args: [meson.project_build_root(), '-q', '-rs'],
  depends: [interop_peer, ramjetd, resetting_driver],
  suite: 'vm',
  priority: 90,
  timeout: 1200,
)
