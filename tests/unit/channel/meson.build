test(
  'channel',
  executable('test_channel', 'test_channel.c', dependencies: [core, cmocka]),
  suite: 'unit',
)
test(
  'loss_filter',
  executable('test_loss_filter', 'test_loss_filter.c', dependencies: [core, cmocka]),
  suite: 'unit',
)
