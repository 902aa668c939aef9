// infer MODEL: compiles the model twice.
// It makes 5 asynchronous calls of the second, and then 3 synchronous calls of the first.
#include <openvino/openvino.hpp>

int main(int, char **argv) {
    ov::Core core;
    auto first = core.compile_model(core.read_model(argv[1]), "CPU");
    auto second = core.compile_model(core.read_model(argv[1]), "CPU");
    auto later = second.create_infer_request();
    auto earlier = first.create_infer_request();
    for (int i = 0; i < 5; i++) {
        later.start_async();
        later.wait();
    }
    for (int i = 0; i < 3; i++)
        earlier.infer();
}
