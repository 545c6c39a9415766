package java.pawmark.service;

/** For which test and beneath which keepers one thread works. */
final class Flow {
  /** That is the site for a call, which no method has. */
  static final int NO_KEEPER = 0;

  private static final ThreadLocal<Flow> OF_THREAD = new ThreadLocal<>();
  private static final Frame BOTTOM = new Frame(null, NO_KEEPER, NO_KEEPER, false);

  private Test test = Test.NONE;
  private Frame top = BOTTOM;

  Hits hits = test.hits(NO_KEEPER, false);

  /** A keeper or a lasting method that is under way. */
  private static final class Frame {
    final Frame outer;
    final int site;
    final int keeper;
    final boolean isLasting;
    int calls = 1;

    Frame(Frame outer, int site, int keeper, boolean isLasting) {
      this.outer = outer;
      this.site = site;
      this.keeper = keeper;
      this.isLasting = isLasting;
    }
  }

  static Flow current() {
    Flow flow = OF_THREAD.get();
    return flow == null ? begin() : flow;
  }

  private static Flow begin() {
    Flow flow = new Flow();
    OF_THREAD.set(flow);
    return flow;
  }

  void workFor(Test next) {
    if (next != test) {
      hits = next.hits(top.keeper, top.isLasting);
      test = next;
    }
  }

  /**
   * A method that is under way already gets no second frame, since all beneath it leads back to the
   * first. That also bounds the frames of constructors that threw, and so never left.
   */
  void enter(int site, boolean isLasting) {
    Frame frame = find(site);
    if (frame != null) {
      frame.calls++;
    } else {
      moveTo(new Frame(top, site, isLasting ? top.keeper : site, isLasting || top.isLasting));
    }
  }

  void exit(int site) {
    Frame frame = find(site);
    if (frame != null && --frame.calls <= 0) {
      moveTo(frame.outer);
    }
  }

  private Frame find(int site) {
    for (Frame frame = top; frame != BOTTOM; frame = frame.outer) {
      if (frame.site == site) {
        return frame;
      }
    }
    return null;
  }

  private void moveTo(Frame frame) {
    hits = test.hits(frame.keeper, frame.isLasting);
    top = frame;
  }
}
