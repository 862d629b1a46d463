package pulsq.flink;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** LIKE, and the regular expressions that pulsq has found to mean the same in Java. */
final class Patterns {
  private Patterns() {}

  static void define(Map<String, Call.Body> f) {
    f.put("LIKE", c -> c.parsed(1, pattern -> like(pattern, c.text(2, null), false)).matcher(c.text(0)).matches());
    f.put("ILIKE", c -> c.parsed(1, pattern -> like(pattern, c.text(2, null), true)).matcher(Texts.map(c.text(0), Character::toLowerCase)).matches());
    f.put("regexp_like", c -> matcher(c).find());
    f.put("regexp_count", c -> (long) matches(c).size());
    f.put("regexp_extract", c -> {
      Matcher m = matcher(c);
      int group = group(c);
      return m.find() ? m.group(group) : null;
    });
    f.put("regexp_extract_all", c -> {
      int group = group(c);
      return matches(c).stream().map(match -> match.group(group)).toList();
    });
    f.put("regexp_replace", c -> {
      StringBuilder out = new StringBuilder();
      Matcher m = matcher(c);
      while (find(m, c.text(0))) {
        m.appendReplacement(out, c.text(2, ""));
        Call.reserve(out.length());
      }
      return m.appendTail(out).toString();
    });
    f.put("regexp_split", c -> {
      List<String> parts = new ArrayList<>();
      int done = 0;
      for (MatchResult match : matches(c)) {
        parts.add(c.text(0).substring(done, match.start()));
        done = match.end();
      }
      parts.add(c.text(0).substring(done));
      return parts;
    });
  }

  static Pattern regex(String pattern) {
    return Pattern.compile(pattern, Pattern.UNIX_LINES | Pattern.UNICODE_CASE);
  }

  private static Matcher matcher(Call c) {
    return c.parsed(1, Patterns::regex).matcher(c.text(0));
  }

  private static int group(Call c) {
    Misfit.unless(c.integer(2, 0) >= 0 && c.integer(2, 0) <= matcher(c).groupCount(), "the pattern has no such group");
    return (int) c.integer(2, 0);
  }

  /** Passes over the matches that Java finds between the halves of a character. */
  private static boolean find(Matcher m, String text) {
    while (m.find()) {
      if (m.start() == text.length() || !Character.isLowSurrogate(text.charAt(m.start()))) {
        return true;
      }
    }
    return false;
  }

  private static List<MatchResult> matches(Call c) {
    List<MatchResult> matches = new ArrayList<>();
    for (Matcher m = matcher(c); find(m, c.text(0)); ) {
      matches.add(m.toMatchResult());
    }
    return matches;
  }

  /** Each part between percent signs takes its first place for good, so that no pattern is slow. */
  private static Pattern like(String pattern, String escape, boolean ignoreCase) {
    Misfit.unless(escape == null || Texts.length(escape) == 1, "the ESCAPE of LIKE must be one character");
    List<StringBuilder> parts = new ArrayList<>(List.of(new StringBuilder()));
    for (var points = pattern.codePoints().iterator(); points.hasNext(); ) {
      int point = points.nextInt();
      boolean escaped = escape != null && point == escape.codePointAt(0);
      if (escaped) {
        point = points.hasNext() ? points.nextInt() : -1;
        Misfit.unless(point == '%' || point == '_' || point == escape.codePointAt(0), "the escape character of LIKE must come before %, _ or itself");
      }
      if (point == '%' && !escaped) {
        parts.add(new StringBuilder());
      } else {
        parts.get(parts.size() - 1).append(point == '_' && !escaped ? "." : "\\x{" + Integer.toHexString(ignoreCase ? Character.toLowerCase(point) : point) + "}");
      }
    }
    StringBuilder regex = parts.get(0);
    for (int i = 1; i < parts.size(); i++) {
      regex.append(i < parts.size() - 1 ? "(?>.*?" + parts.get(i) + ")" : ".*" + parts.get(i));
    }
    return Pattern.compile(regex.toString(), Pattern.DOTALL);
  }
}
