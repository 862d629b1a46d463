package pulsq.flink;

import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.CRC32;

/** Functions of text, which count code points, and of bytes. */
final class Texts {
  private Texts() {}

  static void define(Map<String, Call.Body> f) {
    f.put("length", c -> c.values[0] instanceof byte[] bytes ? (long) bytes.length : length(c.text(0)));
    f.put("upper", c -> map(c.text(0), Character::toUpperCase));
    f.put("lower", c -> map(c.text(0), Character::toLowerCase));
    f.put("concat", c -> c.result.kind == Type.Kind.ARRAY ? Lists.concat(c) : join(Arrays.stream(c.values), ""));
    f.put("||", f.get("concat"));
    f.put("concat_ws", c -> {
      boolean array = c.types.get(1).kind == Type.Kind.ARRAY;
      return c.values[0] == null || array && c.values[1] == null ? null : join(array ? c.list(1).stream() : Arrays.stream(c.values).skip(1), c.text(0));
    });
    f.put("substring", c -> substring(c.text(0), c.integer(1), c.integer(2, Integer.MAX_VALUE)));
    f.put("strpos", c -> {
      int at = c.text(0).indexOf(c.text(1));
      return at < 0 ? 0 : c.text(0).codePointCount(0, at) + 1L;
    });
    f.put("starts_with", c -> c.text(0).startsWith(c.text(1)));
    f.put("trim", c -> trim(c, true, true));
    f.put("ltrim", c -> trim(c, true, false));
    f.put("rtrim", c -> trim(c, false, true));
    f.put("replace", c -> replace(c.text(0), c.text(1), c.text(2, "")));
    f.put("reverse", c -> c.result.kind == Type.Kind.ARRAY ? Lists.reverse(c.list(0)) : new StringBuilder(c.text(0)).reverse().toString());
    f.put("lpad", c -> padding(c) + substring(c.text(0), 1, c.integer(1)));
    f.put("rpad", c -> substring(c.text(0), 1, c.integer(1)) + padding(c));
    f.put("chr", c -> {
      Misfit.unless(c.integer(0) < Character.MIN_SURROGATE || c.integer(0) > Character.MAX_SURROGATE, "chr needs a Unicode code point");
      return Character.toString(Math.toIntExact(c.integer(0)));
    });
    f.put("codepoint", c -> {
      Misfit.unless(length(c.text(0)) == 1, "codepoint needs one character");
      return (long) c.text(0).codePointAt(0);
    });
    f.put("split", c -> {
      Misfit.unless(!c.text(1).isEmpty() && c.integer(2, 1) > 0, "split needs a delimiter that is not empty, and a limit above 0");
      return split(c, (int) Math.min(c.integer(2, -1), Integer.MAX_VALUE));
    });
    f.put("split_part", c -> {
      Misfit.unless(c.integer(2) > 0, "split_part counts from 1");
      List<String> parts = c.text(1).isEmpty() ? characters(c.text(0)) : split(c, -1);
      return c.integer(2) <= parts.size() ? parts.get((int) c.integer(2) - 1) : null;
    });
    f.put("FIT", c -> {
      boolean fits = length(c.text(0)) <= c.integer(1);
      Misfit.unless(fits || (Boolean) c.values[2], "the value does not fit in varchar(" + c.integer(1) + ")");
      return fits ? c.text(0) : null;
    });

    f.put("to_utf8", c -> c.text(0).getBytes(StandardCharsets.UTF_8));
    f.put("to_hex", c -> HexFormat.of().withUpperCase().formatHex(c.bytes(0)));
    f.put("to_base64", c -> Base64.getEncoder().encodeToString(c.bytes(0)));
    Map.of("md5", "MD5", "sha1", "SHA-1", "sha256", "SHA-256", "sha512", "SHA-512").forEach((name, algorithm) -> f.put(name, c -> digest(algorithm, c.bytes(0))));
    f.put("crc32", c -> {
      CRC32 sum = new CRC32();
      sum.update(c.bytes(0));
      return sum.getValue();
    });
  }

  static long length(String text) {
    return text.codePointCount(0, text.length());
  }

  static String map(String text, IntUnaryOperator change) {
    int[] points = text.codePoints().map(change).toArray();
    return new String(points, 0, points.length);
  }

  /** Leaves out nulls. */
  static String join(Stream<?> texts, String separator) {
    String joined = texts.filter(Objects::nonNull).map(String.class::cast).collect(Collectors.joining(separator));
    Call.reserve(joined.length());
    return joined;
  }

  private static List<String> characters(String text) {
    return text.codePoints().mapToObj(Character::toString).toList();
  }

  private static List<String> split(Call c, int limit) {
    return Arrays.asList(c.parsed(1, delimiter -> Pattern.compile(delimiter, Pattern.LITERAL)).split(c.text(0), limit));
  }

  private static String substring(String text, long start, long length) {
    int[] points = text.codePoints().toArray();
    long from = start > 0 ? start - 1 : points.length + start;
    return from < 0 || from >= points.length || length <= 0 ? "" : new String(points, (int) from, (int) Math.min(length, points.length - from));
  }

  private static String trim(Call c, boolean start, boolean end) {
    IntPredicate unwanted = c.values.length == 1 ? Character::isWhitespace : point -> c.text(1).indexOf(point) >= 0;
    int[] points = c.text(0).codePoints().toArray();
    int from = 0, to = points.length;
    while (start && from < to && unwanted.test(points[from])) {
      from++;
    }
    while (end && from < to && unwanted.test(points[to - 1])) {
      to--;
    }
    return new String(points, from, to - from);
  }

  private static String replace(String text, String old, String replacement) {
    List<String> between = new ArrayList<>();
    if (old.isEmpty()) {
      between.add("");
      between.addAll(characters(text));
      between.add("");
    } else {
      between.addAll(Arrays.asList(text.split(Pattern.quote(old), -1)));
    }
    Call.reserve((between.size() - 1L) * replacement.length());
    return String.join(replacement, between);
  }

  private static String padding(Call c) {
    Misfit.unless(c.integer(1) >= 0 && !c.text(2).isEmpty(), "cannot pad to a negative length, or with nothing");
    long missing = Math.max(c.integer(1) - length(c.text(0)), 0);
    Call.reserve(missing);
    int[] with = c.text(2).codePoints().toArray();
    return new String(IntStream.range(0, (int) missing).map(i -> with[i % with.length]).toArray(), 0, (int) missing);
  }

  private static byte[] digest(String algorithm, byte[] bytes) {
    try {
      return MessageDigest.getInstance(algorithm).digest(bytes);
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }
}
