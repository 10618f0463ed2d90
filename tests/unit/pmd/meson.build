test(
  'pmds',
  executable(
    'test_pmds',
    'contracts.c',
    'fake_nic.c',
    'test_pmds.c',
    '../port/fixture.c',
    dependencies: [core, cmocka],
    gnu_symbol_visibility: 'hidden', # so that DPDK's own libraries do not call the fakes
  ),
  suite: 'unit',
  timeout: 180,
)
