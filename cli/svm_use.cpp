// The two commands that apply a trained LS-SVM.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "base/text.hpp"
#include "command.hpp"
#include "io/sink.hpp"
#include "progress.hpp"
#include "svm.hpp"
#include "svm/ls_svm.hpp"
#include "tables/class_names.hpp"
#include "tables/classifier.hpp"

namespace sparsewise::cli {
namespace {

// A model's answers for some data.
class Answers {
 public:
  Answers(const std::string& model_file, const std::vector<std::string>& data, io::Labels labels)
      : classifier(io::read_classifier(model_file)) {
    ProgressBar bar("svm");
    read(data, labels, [&](double done) { bar.update(done, "reading"); });
    io::match_labels(samples.labels, classifier.classes);
    for (const std::string& note : notes_on(samples.skipped, samples.notes)) bar.message(note);
    std::visit([&](const auto& model) { predict(model, data[0], bar); }, classifier.model);
  }

  [[nodiscard]] bool of_images() const { return std::holds_alternative<vision::ImageFormat>(classifier.format); }

  io::Classifier classifier;
  io::Samples samples;
  std::vector<int> predicted;
  std::vector<double> probabilities;          ///< For each sample and class, if the model has them.
  std::vector<std::pair<int, int>> machines;  ///< The classes of each.
  std::vector<double> margins;                ///< For each sample and machine.

 private:
  void read(const std::vector<std::string>& data, io::Labels labels, const io::ReadProgress& progress) {
    if (of_images()) {
      samples = io::read_images(data, std::get<vision::ImageFormat>(classifier.format), labels, progress);
    } else if (data.size() > 1 || std::filesystem::is_directory(data[0])) {
      throw UsageError("this model was trained on a table, so it takes one CSV file");
    } else {
      samples = io::read_table(data[0], std::get<io::TableFormat>(classifier.format), labels, progress);
    }
  }

  template <class T>
  void predict(const learn::SvmModel<T>& model, const std::string& file, ProgressBar& bar) {
    const learn::DenseView<T> view{cells_as<T>(samples).data(), std::ssize(samples.items), samples.features};
    margins = naming_the_sample(samples, file, [&] {
      return learn::svm::margins(model, view, 0, [&](std::string_view stage, double done) { bar.update(done, stage); });
    });
    for (const auto& machine : model.machines) machines.emplace_back(machine.first, machine.second);
    for (std::int64_t row = 0; row < view.rows; ++row) {
      const auto own = std::span(margins).subspan(row * machines.size(), machines.size());
      predicted.push_back(model.choose(own));
      if (!model.has_probabilities) continue;
      for (const double score : model.scores(own)) probabilities.push_back(std::exp(score));
    }
  }
};

Argument model_argument(std::string& file) {
  return {.names = "MODEL", .target = &file, .help = "A file from `svm train`", .required = true, .role = Role::input};
}

class SvmPredict : public Command {
 public:
  Usage usage() override {
    return {
        .name = "svm predict",
        .summary = "Print the class of each image or row, as CSV",
        .example = "sparsewise svm predict photos.svm new/ holiday.jpg -o classes.csv",
        .arguments = {
            model_argument(model_),
            {.names = "DATA",
             .target = &data_,
             .help = "Images and folders of them, or a table with the model's columns",
             .required = true,
             .role = Role::input},
            {.names = "-o,--output", .target = &output_, .help = "Write the CSV to this file", .role = Role::output}}};
  }

  Output run() override {
    const Answers answers(model_, data_, io::Labels::ignored);
    const auto cell = [](const std::string& text) { return io::csv_cell(text, ','); };
    const std::string key = answers.of_images() ? "file" : "line";
    const std::vector<std::string>& classes = answers.classifier.classes;
    const std::size_t shown = answers.probabilities.empty() ? 0 : classes.size();
    std::string text = key + ",class";
    for (std::size_t k = 0; k < shown; ++k) text += "," + cell(concat("p(", classes[k], ")"));
    text += "\n";
    Json list = Json::array();
    for (std::size_t row = 0; row < answers.predicted.size(); ++row) {
      const std::string& item = answers.samples.items[row];
      const std::string& name = classes[answers.predicted[row]];
      text += concat(cell(item), ",", cell(name));
      list.push_back({{key, answers.of_images() ? Json(item) : Json(std::stoll(item))}, {"class", name}});
      for (std::size_t k = 0; k < shown; ++k) {
        const double probability = answers.probabilities[row * shown + k];
        text += "," + fixed(probability, 6);
        list.back()["probabilities"][classes[k]] = probability;
      }
      text += "\n";
    }
    if (!output_.empty()) {
      io::Sink sink(output_);
      sink.write(text);
      sink.commit();
      text = concat("wrote ", output_, ": ", list.size(), " samples", skipped_text(answers.samples));
    }
    return {{{"predictions", std::move(list)}, {"skipped", json_of_skipped(answers.samples.skipped)}}, text};
  }

 private:
  std::string model_;
  std::vector<std::string> data_;
  std::string output_;
};

using Confusion = std::vector<std::vector<std::int64_t>>;  // By true class, then by predicted class.

// How often each pair's machine is right about the samples of its two classes: the mean over pairs that have any.
std::optional<double> pair_accuracy(const Answers& answers, std::span<const int> truth) {
  double sum = 0;
  int pairs = 0;
  for (std::size_t k = 0; k < answers.machines.size(); ++k) {
    const auto [first, second] = answers.machines[k];
    double right = 0;
    double all = 0;
    for (std::size_t row = 0; row < truth.size() && second >= 0; ++row) {
      all += truth[row] == first || truth[row] == second;
      right += truth[row] == (answers.margins[row * answers.machines.size() + k] >= 0 ? first : second);
    }
    if (all == 0) continue;
    sum += right / all;
    ++pairs;
  }
  return pairs > 0 ? std::optional(sum / pairs) : std::nullopt;
}

std::string percent(double share) { return fixed(100 * share, 1) + "%"; }

std::string confusion_text(const Confusion& confusion, std::span<const std::string> classes, std::size_t samples) {
  const std::size_t width = to_text(std::max(samples, classes.size())).size() + 2;
  const auto right_aligned = [](const std::string& text, std::size_t room) {
    return std::string(room - text.size(), ' ') + text;
  };
  std::string text = "\nrows are true classes, and columns predicted ones\n" + std::string(width, ' ');
  for (std::size_t col = 0; col < confusion[0].size(); ++col) text += right_aligned(to_text(col + 1), width);
  text += "   right\n";
  for (std::size_t row = 0; row < confusion.size(); ++row) {
    const std::vector<std::int64_t>& counts = confusion[row];
    text += right_aligned(concat(row + 1, ":"), width);
    for (const std::int64_t count : counts) text += right_aligned(count == 0 ? "." : to_text(count), width);
    const double all = std::accumulate(counts.begin(), counts.end(), 0.0);
    const bool known = row < counts.size();
    text += concat(right_aligned(all == 0 ? "" : percent(known ? counts[row] / all : 0), 8), "  ",
                   printable(classes[row]), known ? "\n" : " (unknown to the model)\n");
  }
  return text;
}

class SvmEvaluate : public Command {
 public:
  Usage usage() override {
    return {.name = "svm evaluate",
            .summary = "Give a model's accuracy and confusion matrix on data whose classes are known",
            .example = "sparsewise svm evaluate photos.svm test/",
            .arguments = {model_argument(model_), {"DATA", &data_, "A folder or a table, as for `svm train`", true}}};
  }

  Output run() override {
    const Answers answers(model_, {data_}, io::Labels::needed);
    std::vector<std::string> classes = answers.classifier.classes;
    const std::vector<int> truth = number_labels(answers.samples.labels, classes);
    if (classes.size() > 2 * learn::svm::most_classes) {
      throw Error(ErrorCode::invalid_file, concat("it has ", classes.size(), " classes, far more than the model"),
                  {data_});
    }
    Confusion confusion(classes.size(), std::vector<std::int64_t>(answers.classifier.classes.size()));
    std::int64_t right = 0;
    for (std::size_t row = 0; row < truth.size(); ++row) {
      ++confusion[truth[row]][answers.predicted[row]];
      right += truth[row] == answers.predicted[row];
    }
    const double accuracy = 1.0 * right / truth.size();
    const std::optional<double> of_pairs = pair_accuracy(answers, truth);
    std::string text = concat("accuracy ", percent(accuracy), ": ", right, " of ", truth.size(), " samples",
                              skipped_text(answers.samples), "\n");
    if (of_pairs && answers.machines.size() > 1)
      text += concat("mean over pairs of classes ", percent(*of_pairs), "\n");
    return {{{"samples", truth.size()},
             {"accuracy", accuracy},
             {"pair_accuracy", of_pairs ? Json(*of_pairs) : Json()},
             {"classes", classes},
             {"confusion", confusion},
             {"skipped", json_of_skipped(answers.samples.skipped)}},
            text + confusion_text(confusion, classes, truth.size())};
  }

 private:
  std::string model_;
  std::string data_;
};

}  // namespace

std::unique_ptr<Command> svm_predict_command() { return std::make_unique<SvmPredict>(); }
std::unique_ptr<Command> svm_evaluate_command() { return std::make_unique<SvmEvaluate>(); }

}  // namespace sparsewise::cli
