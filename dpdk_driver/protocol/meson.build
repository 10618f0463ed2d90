subdir('channel')
