#include "planner/file_functions.h"

#include <filesystem>

#include "planner/parquet_scan.h"
#include "planner/table_arguments.h"
#include "stoa/base/text.h"
#include "stoa/planner/path_pattern.h"
#include "stoa/planner/s3_call.h"
#include "stoa/planner/url_call.h"

namespace stoa {
namespace {

/// A source that keeps alive what it reads from.
class OwningSource final : public ByteSource {
 public:
  OwningSource(Owner owner, std::unique_ptr<ByteSource> source)
      : owner_(std::move(owner)), source_(std::move(source)) {}
  size_t read(std::span<char> into) override { return source_->read(into); }

 private:
  Owner owner_;
  std::unique_ptr<ByteSource> source_;
};

/// Bytes whose source is open only while it is being read, as a pattern may match more than can be open at once.
class LazyBytes final : public ByteSource {
 public:
  struct Opened {
    std::unique_ptr<ByteSource> source;  ///< Null if there is none, and that is no error.
    Compression compression = Compression::none;
  };

  explicit LazyBytes(std::function<Opened()> open) : open_(std::move(open)) {}

  /// Opens the source if that is still to do, and says whether there was one.
  bool open() {
    if (!open_) return exists_;
    Opened opened = open_();
    open_ = {};
    source_ = std::move(opened.source);
    exists_ = source_ != nullptr;
    if (exists_) plain_ = decompressing(opened.compression, *source_);
    return exists_;
  }

  size_t read(std::span<char> into) override {
    if (!open() || !plain_) return 0;
    const size_t count = plain_->read(into);
    if (count == 0) {
      plain_.reset();
      source_.reset();
    }
    return count;
  }

 private:
  std::function<Opened()> open_;
  std::unique_ptr<ByteSource> source_;
  std::unique_ptr<ByteSource> plain_;
  bool exists_ = false;
};

/// The rows of `bytes`, or none if they turn out not to exist.
class RowsIfAny final : public BatchSource {
 public:
  RowsIfAny(std::shared_ptr<LazyBytes> bytes, std::unique_ptr<BatchSource> rows)
      : bytes_(std::move(bytes)), rows_(std::move(rows)) {}

  Morsel next() override { return bytes_->open() ? rows_->next() : Morsel(); }

 private:
  std::shared_ptr<LazyBytes> bytes_;
  std::unique_ptr<BatchSource> rows_;
};

/// Rows whose errors say which file they are about.
class RowsOfFile final : public BatchSource {
 public:
  RowsOfFile(std::string name, std::unique_ptr<BatchSource> rows) : name_(std::move(name)), rows_(std::move(rows)) {}

  Morsel next() override {
    Morsel morsel;
    try {
      morsel = rows_->next();
    } catch (const Error& error) {
      throw error.at(name_);
    }
    if (!morsel) return {};
    return [this, inner = std::move(morsel)](const BatchConsumer& consume) mutable {
      bool is_consuming = false;
      try {
        inner([&](Batch batch) {
          is_consuming = true;
          consume(std::move(batch));
          is_consuming = false;
        });
      } catch (const Error& error) {
        throw is_consuming ? error : error.at(name_);
      }
    };
  }

 private:
  std::string name_;
  std::unique_ptr<BatchSource> rows_;
};

ReadTable naming_file(ReadTable table, const std::string& path) {
  table.read.open = [path, open = table.read.open](QueryControl& control) {
    return std::make_unique<RowsOfFile>(path.substr(path.rfind('/') + 1), open(control));
  };
  return table;
}

/// The tables of the files that a pattern matches. If the structure is to be inferred, the first gives it.
class FileUnion {
 public:
  explicit FileUnion(std::string structure) : structure_(std::move(structure)) {}

  [[nodiscard]] const std::string& structure() const { return structure_; }
  [[nodiscard]] bool empty() const { return plans_.empty(); }

  void add(ReadTable table, const std::string& path) {
    if (structure_ == "auto") structure_ = structure_text(table.schema);
    plans_.push_back(with_path(plan_of(std::move(table)), path));
  }

  /// `pattern` is for the error if there is neither a file nor a structure.
  [[nodiscard]] Plan finish(std::string_view pattern) {
    if (!plans_.empty()) return concatenated(std::move(plans_));
    if (structure_ != "auto") return with_path(empty_table(parse_structure(structure_)), "");
    throw Error(ErrorCode::cannot_extract_table_structure, "No file matches {}", pattern);
  }

 private:
  static Plan with_path(Plan plan, const std::string& path) {
    return labelled(std::move(plan), {{"_path", path}, {"_file", path.substr(path.rfind('/') + 1)}});
  }

  std::string structure_;
  std::vector<Plan> plans_;
};

/// Where the file at `path` is, if it is Parquet that can be read in place: neither a pipe nor compressed whole.
std::optional<std::string> seekable_parquet(const std::string& path, const FileEncoding& encoding, const Scope& scope) {
  if (encoding.format.syntax != Syntax::parquet || encoding.compression != Compression::none || is_pattern(path)) {
    return std::nullopt;
  }
  const std::vector<std::string> found = scope.environment->find_files(path);
  if (std::error_code error; found.size() != 1 || !std::filesystem::is_regular_file(found[0], error))
    return std::nullopt;
  return found[0];
}

/// The file is held whole, since its footer comes last.
ReadTable downloaded_parquet(const std::shared_ptr<LazyBytes>& bytes, std::string_view structure,
                             const BindContext& context) {
  const auto held =
      std::make_shared<std::shared_ptr<const SeekableInput>>(structure == "auto" ? seekable_copy(*bytes) : nullptr);
  const auto open = [bytes, held, opened = std::make_shared<bool>()]() -> std::shared_ptr<const SeekableInput> {
    if (*held) return *held;
    if (std::exchange(*opened, true)) throw read_twice();
    return bytes->open() ? seekable_copy(*bytes) : nullptr;
  };
  return parquet_table("url", open, structure, context);
}

ReadTable downloaded_table(const std::shared_ptr<LazyBytes>& bytes, const Format& format, std::string_view structure,
                           const BindContext& context) {
  if (format.syntax == Syntax::parquet) return downloaded_parquet(bytes, structure, context);
  ReadTable table = formatted_table("url", bytes, format, structure, context);
  table.read.open = [bytes, open = table.read.open](QueryControl& control) {
    return std::make_unique<RowsIfAny>(bytes, open(control));
  };
  return table;
}

}  // namespace

Plan open_format(const sql::TableFunction& function, const Scope& scope) {
  const TableArguments arguments(function, scope, 2, 3);
  const auto data = std::make_shared<std::string>(arguments.text(arguments.size() - 1));
  return plan_of(formatted_table("format", std::make_shared<OwningSource>(data, std::make_unique<MemorySource>(*data)),
                                 Format::named(arguments.text(0)), arguments.size() == 3 ? arguments.text(1) : "auto",
                                 scope.bind));
}

Plan open_file(const sql::TableFunction& function, const Scope& scope) {
  const TableArguments arguments(function, scope, 1, 4);
  const std::string pattern = arguments.text(0);
  FileUnion files(arguments.text(2));
  for (const std::string& path : is_pattern(pattern) ? scope.environment->find_files(pattern) : std::vector{pattern}) {
    const FileEncoding encoding = FileEncoding::of(path, arguments.text(1), arguments.text(3));
    const auto bytes = std::make_shared<LazyBytes>([environment = scope.environment, path, encoding] {
      return LazyBytes::Opened{environment->open_file(path), encoding.compression};
    });
    if (files.empty()) bytes->open();
    const std::optional<std::string> parquet = seekable_parquet(path, encoding, scope);
    files.add(parquet
                  ? parquet_table(
                        "file", [file = *parquet] { return seekable_file(file); }, files.structure(), scope.bind)
                  : naming_file(formatted_table("file", bytes, encoding.format, files.structure(), scope.bind), path),
              path);
  }
  return files.finish(stoa::quoted_text(pattern));
}

Plan open_url(const sql::TableFunction& function, const Scope& scope) {
  scope.environment->check_source("URL");
  const UrlCall call = UrlCall::of(function, text_reader(function, scope));
  const auto options = std::make_shared<const HttpRequestOptions>(scope.bind.settings, call.headers);
  const std::vector<std::string> addresses = without_braces(call.address);
  const bool skips_missing = addresses.size() > 1 && scope.bind.settings.flag("http_skip_not_found_url_for_globs");
  QueryControl& control = scope.environment->control();
  FileUnion files(call.structure);
  for (const std::string& text : addresses) {
    const HttpAddress address(text);
    const FileEncoding encoding = FileEncoding::of(address.path(), call.format, call.compression);
    const auto bytes = std::make_shared<LazyBytes>([=, &control] -> LazyBytes::Opened {
      std::unique_ptr<HttpDownload> download = http_get(address, *options, control);
      if (skips_missing && download->is_not_found()) return {};
      const std::string declared = download->content_encoding();
      return {std::move(download),
              encoding.compression != Compression::none ? encoding.compression : compression_by_name(declared)};
    });
    if (files.structure() == "auto" && !bytes->open()) continue;
    files.add(downloaded_table(bytes, encoding.format, files.structure(), scope.bind), address.path());
  }
  return files.finish("the address");
}

Plan open_s3(const sql::TableFunction& function, const Scope& scope) {
  QueryEnvironment& environment = *scope.environment;
  environment.check_source("S3");
  const S3Call call = S3Call::of(function, text_reader(function, scope));
  const auto bucket = std::make_shared<const S3Bucket>(call.address, call.credentials, environment.cluster_config().s3,
                                                       scope.bind.settings, environment.control());
  const std::vector<S3Object> objects = matching_objects(*bucket);
  if (objects.empty() && scope.bind.settings.flag("s3_throw_on_zero_files_match")) {
    throw Error(ErrorCode::file_doesnt_exist, "No object matches {}", quoted_text(bucket->key()));
  }
  FileUnion files(call.structure);
  for (const S3Object& object : objects) {
    if (object.size == 0) continue;
    const FileEncoding encoding = FileEncoding::of(object.key, call.format, call.compression);
    const auto open_whole = [=] { return LazyBytes::Opened{object_source(bucket, object), encoding.compression}; };
    const auto open_ranges = [=] { return seekable_object(bucket, object); };
    const bool is_seekable = encoding.format.syntax == Syntax::parquet && encoding.compression == Compression::none;
    files.add(is_seekable ? parquet_table("s3", open_ranges, files.structure(), scope.bind)
                          : naming_file(formatted_table("s3", std::make_shared<LazyBytes>(open_whole), encoding.format,
                                                        files.structure(), scope.bind),
                                        object.key),
              bucket->name() + '/' + object.key);
  }
  return files.finish(quoted_text(bucket->key()));
}

}  // namespace stoa
