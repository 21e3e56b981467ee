#include "scene.h"

int main(int argc, char **argv) {
    set_scene(argc, argv);
    cl_event event;
    CASE("marker") {
        if (fixed) clEnqueueMarkerWithWaitList(queue, 0, NULL, &event);
        else clEnqueueMarker(queue, &event); /* fault: marker */
    }
    clFinish(queue);
}
