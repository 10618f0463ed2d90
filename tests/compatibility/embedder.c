/* A program that embeds a driver: embedder [-Dname=value]... It runs until it is killed. */
#include <ramjet_driver.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    struct rj_driver_error error;
    struct rj_driver_options *options = rj_driver_options_create();
    bool is_sound = rj_driver_options_load_environment(options, &error);
    for (int i = 1; is_sound && i < count; i++) {
        char *value = arguments[i] + strlen("-D");
        const char *name = strsep(&value, "=");
        is_sound = rj_driver_options_set(options, name, value, &error);
    }
    struct rj_driver *driver = is_sound ? rj_driver_start(options, &error) : NULL;
    rj_driver_options_destroy(options);
    if (driver == NULL) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("embedded %s\n", rj_driver_version());
    fflush(stdout);
    while (!rj_driver_is_terminating(driver)) {
        sleep(1);
    }
    rj_driver_close(driver);
    return 0;
}
