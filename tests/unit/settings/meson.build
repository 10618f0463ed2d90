settings_page = meson.project_source_root() / 'docs' / 'settings.md'
test_settings = executable('test_settings', 'test_settings.c', dependencies: [settings, cmocka])
test_settings_page = executable('test_page', 'test_page.c', dependencies: [settings, cmocka])

test('settings', test_settings, suite: 'unit')
test('settings_page', test_settings_page, args: settings_page, suite: 'unit')
run_target('settings-page', command: [test_settings_page, settings_page, '--write'])

test(
  'settings_of_aeron',
  executable('test_stock', 'test_stock.c', dependencies: [settings, cmocka]),
  args: files('aeron-1.52.2.names'),
  suite: 'unit',
)

test(
  'traffic_rules',
  executable('test_traffic', 'test_traffic.c', dependencies: [core, cmocka]),
  suite: 'unit',
)
