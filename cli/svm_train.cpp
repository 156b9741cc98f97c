#include <algorithm>
#include <cstring>
#include <filesystem>
#include <sparsewise/error.hpp>

#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "command.hpp"
#include "job.hpp"
#include "progress.hpp"
#include "svm.hpp"
#include "svm/ls_svm.hpp"
#include "tables/classifier.hpp"

namespace sparsewise::cli {
namespace {

namespace svm = learn::svm;

// In the order that people expect: "2" before "10".
std::vector<std::string> classes_among(std::vector<std::string> labels) {
  std::ranges::sort(labels);
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
  std::ranges::stable_sort(labels, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return labels;
}

std::vector<double> balancing_weights(std::span<const int> labels, std::size_t classes) {
  std::vector<double> weights(classes);
  for (const int label : labels) ++weights[label];
  for (double& weight : weights) weight = 1.0 * labels.size() / (classes * weight);
  return weights;
}

class SvmTrain : public Command {
 public:
  Usage usage() override {
    return {
        .name = "svm train",
        .summary = "Train a least-squares SVM on folders of images or on a table",
        .example = "sparsewise svm train photos/ -o photos.svm",
        .arguments = {
            {.names = "DATA",
             .target = &data_,
             .help = "A folder with a folder of images for each class, or a CSV file",
             .required = true,
             .role = Role::input},
            {.names = "-o,--output", .target = &output_, .help = "The model to write", .role = Role::output},
            {"--target", &target_, "Table: the column that holds the classes"},
            {"--no-standardize", &raw_, "Table: leave each column its own mean and spread"},
            {"--features", &features_, "Images: gradient histograms, or the pixels", false, {"hog", "pixels"}},
            {"--size", &images_.size, "Images: the side of the square that each is stretched to"},
            {"--grey", &grey_, "Images: drop the colours"},
            {"--kernel", &kernel_, "How samples are compared", false, learn::kernel_type_names()},
            {"--degree", &settings_.degree, "Of the polynomial kernel", false, {}, 1},
            {"--gamma", &gamma_, "The kernel's constant; 0 searches for each pair of classes", false, {}, 0},
            {"--regularization", &regularization_, "Added to the kernel matrix's diagonal; 0 searches", false, {}, 0},
            {"--no-search", &no_search_, "Take a gamma that suits the data's scale, and a regularization of 0.1"},
            {"--one-vs-all", &settings_.one_vs_all, "A machine for each class, not for each pair"},
            {"--balanced", &balanced_, "Give small classes as much weight as large ones"},
            {"--bias", &settings_.bias, "Give each machine a constant term"},
            {"--probability", &settings_.probability, "Also fit probabilities, which `svm predict` then prints"},
            {"--landmarks", &settings_.landmarks, "A compact model of this many points; 0 keeps all", false, {}, 0},
            {"--groups", &settings_.groups, "Monte Carlo groups; 1 is exact, 0 the fewest that fit", false, {}, 0},
            {"--group-share", &group_share_, "Let groups overlap, each with this share of the samples", false, {}, 0},
            {"--low-discrepancy", &settings_.low_discrepancy, "Spread each group evenly over each class"},
            {"--refine", &settings_.refine, "Go on from the groups' answer to the exact one"},
            {"--memory-limit", &memory_limit_, "In bytes, such as 4e9; 0 is half of the memory", false, {}, 0},
            {"--precision", &precision_, "auto: single for images", false, {"auto", "single", "double"}},
            {"--seed", &seed_, "Of the groups and the samples that the search holds out", false, {}, 0},
            option_argument("device", options_)}};
  }

  Output run() override {
    take_options();
    ProgressBar bar("svm");
    const Stopwatch clock;
    io::Samples samples = read([&](double done) { bar.update(done, "reading"); });
    const double read_seconds = clock.seconds();
    for (const std::string& note : notes_on(samples.skipped, samples.notes)) bar.message(note);
    const std::vector<int> labels = number_classes(samples);
    settings_.progress = [&](std::string_view stage, double done) { bar.update(done, stage); };
    if (precision_ == "single") cells_as<float>(samples);
    if (precision_ == "double") cells_as<double>(samples);
    Output output = std::visit([&](auto& cells) { return fit(std::move(cells), labels, samples); }, samples.cells);
    const std::size_t bytes = io::write_classifier(output_, classifier_);
    output.json["seconds"]["read"] = read_seconds;
    output.json["skipped"] = json_of_skipped(samples.skipped);
    output.text += concat("wrote ", output_, ": ", bytes_text(bytes));
    return output;
  }

 private:
  void take_options() {
    if (gamma_ > 0) settings_.gamma = gamma_;
    if (regularization_ > 0) settings_.regularization = regularization_;
    if (group_share_ > 0) settings_.group_share = group_share_;
    settings_.kernel = learn::kernel_type_named(kernel_);
    settings_.search = !no_search_;
    settings_.memory_limit = memory_limit_;
    settings_.seed = seed_;
    require_device(options_.device);
    settings_.device = options_.device;
    images_.features = features_ == "hog" ? vision::Features::hog : vision::Features::pixels;
    images_.channels = grey_ ? 1 : 3;
    if (!images_.is_valid()) {
      throw UsageError(concat("--size must be from 1 to ", vision::ImageFormat::most_size,
                              "; gradient histograms need a multiple of 8, from 16"));
    }
  }

  io::Samples read(const io::ReadProgress& progress) {
    if (!std::filesystem::exists(data_)) throw Error(ErrorCode::io, "no such file or folder", {data_});
    if (std::filesystem::is_directory(data_)) {
      if (!target_.empty()) throw UsageError("--target is for a table; in a folder, the subfolders are the classes");
      classifier_.format = images_;
      return io::read_images(std::span(&data_, 1), images_, io::Labels::needed, progress);
    }
    if (target_.empty()) throw UsageError("a table needs --target, the column that holds the classes");
    auto& format = classifier_.format.emplace<io::TableFormat>();
    format.target = target_;
    return io::read_training_table(data_, format, !raw_, progress);
  }

  std::vector<int> number_classes(const io::Samples& samples) {
    constexpr std::size_t surely_classes = 20;
    const std::vector<std::string>& classes = classifier_.classes = classes_among(samples.labels);
    if (classes.size() < 2) {
      throw Error(ErrorCode::invalid_file,
                  concat("training needs two classes, but all samples are \"", printable(classes[0]), "\""), {data_});
    }
    if (!target_.empty() && classes.size() > surely_classes && 2 * classes.size() > samples.labels.size()) {
      throw Error(ErrorCode::invalid_file,
                  concat("the target has ", classes.size(), " different values in ", samples.labels.size(),
                         " rows, so it holds measurements or names, not classes"),
                  {data_});
    }
    std::vector<int> labels = number_labels(samples.labels, classifier_.classes);
    if (balanced_) settings_.class_weights = balancing_weights(labels, classes.size());
    return labels;
  }

  template <class T>
  Output fit(Array<T> cells, std::span<const int> labels, const io::Samples& samples) {
    svm::Fit<T> fit = naming_the_sample(samples, data_, [&] {
      return svm::fit(learn::DenseView<T>{cells.data(), std::ssize(labels), samples.features}, labels, settings_);
    });
    Json machines = Json::array();
    for (const auto& machine : fit.model.machines) {
      machines.push_back({{"first", classifier_.classes[machine.first]},
                          {"second", machine.second < 0 ? Json() : Json(classifier_.classes[machine.second])},
                          {"gamma", machine.gamma},
                          {"regularization", machine.regularization},
                          {"bias", machine.bias}});
    }
    classifier_.model = std::move(fit.model);
    return describe(fit, samples, machines);
  }

  [[nodiscard]] std::string method_text(const svm::Outcome& fit) const {
    if (fit.landmarks > 0) return concat("with ", fit.landmarks, " landmarks and ", fit.iterations, " iterations");
    if (fit.groups == 1 && !settings_.group_share) return "exactly";
    return concat("with ", fit.groups, " groups",
                  fit.iterations > 0 ? concat(" and ", fit.iterations, " iterations of refinement") : "");
  }

  [[nodiscard]] Output describe(const svm::Outcome& fit, const io::Samples& samples, const Json& machines) const {
    std::string text = concat(samples.items.size(), " samples of ", samples.features, " features in ",
                              classifier_.classes.size(), " classes", skipped_text(samples), "\n");
    if (fit.search_groups > 0) text += concat("searched in ", seconds_text(fit.search_seconds), "\n");
    text += concat("fitted in ", seconds_text(fit.fit_seconds), ", ", method_text(fit), "\n");
    const char* remedy = fit.landmarks > 0 ? "--precision double" : "fewer groups";
    return {
        {{"file", output_},
         {"samples", samples.items.size()},
         {"features", samples.features},
         {"classes", classifier_.classes},
         {"groups", fit.groups},
         {"landmarks", fit.landmarks},
         {"search_groups", fit.search_groups},
         {"iterations", fit.iterations},
         {"converged", fit.converged},
         {"machines", machines},
         {"seconds", {{"search", fit.search_seconds}, {"fit", fit.fit_seconds}}}},
        text,
        fit.converged ? "" : concat("the iterations did not converge; use ", remedy, " or a larger regularization")};
  }

  Options options_;  ///< For the device.
  std::string data_;
  std::string output_ = "sparsewise.svm";
  std::string target_;
  std::string features_ = "hog";
  std::string kernel_ = "gaussian";
  std::string precision_ = "auto";
  double gamma_ = 0;
  double group_share_ = 0;
  double regularization_ = 0;
  std::int64_t memory_limit_ = 0;
  std::int64_t seed_ = 0;
  bool raw_ = false;
  bool grey_ = false;
  bool no_search_ = false;
  bool balanced_ = false;
  vision::ImageFormat images_;
  svm::Settings settings_;
  io::Classifier classifier_;
};

}  // namespace

std::unique_ptr<Command> svm_train_command() { return std::make_unique<SvmTrain>(); }

}  // namespace sparsewise::cli
