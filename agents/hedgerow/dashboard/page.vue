<template>
  <div class="board">
    <header>
      <div class="round">
        <h1>{{ view.round || (view.problem ? "Not started" : "Starting…") }}</h1>
        <small>{{ name }}{{ sent > view.handled ? ", working…" : "" }}</small>
      </div>
      <button class="main" :disabled="!view.round || view.ended" @click="send(view.playing ? 'pause' : 'play')">
        {{ view.playing ? "Pause" : "Play" }}
      </button>
      <button :disabled="!view.round || view.ended" @click="send('step')">Step</button>
      <button :disabled="!view.round || view.ended" @click="send('skip')"
              title="Go to the round to pause at, or to the end, as fast as possible">Skip</button>
      <button @click="send('reset')">Reset</button>
    </header>

    <div class="messages">
      <p v-for="text in [view.problem, ...(view.refusals || [])].filter(Boolean)" role="alert">{{ text }}</p>
      <p v-for="text in [view.waiting, view.outcome].filter(Boolean)" role="status">{{ text }}</p>
    </div>

    <aside v-if="view.round">
      <section v-for="group in groups" :key="group.id">
        <h2 v-if="group.choice">
          <label :for="group.id">{{ group.id }}</label>
          <select :id="group.id" @change="choose(group.id, $event.target.value)">
            <option v-for="each in group.choice.names" :key="each" :value="each"
                    :selected="each === group.choice.name">{{ each }}</option>
          </select>
          <small>{{ group.choice.now }}</small>
        </h2>
        <h3 v-if="group.heading">{{ group.heading }}</h3>
        <div v-if="group.id === 'road'" class="line">
          <button @click="send('close', { closed: !view.road.closed })">
            {{ view.road.closed ? "Open road" : "Close road" }}
          </button>
          <label v-if="view.road.two_way">
            <input type="checkbox" :checked="view.road.both_ways"
                   @change="choose('both_ways', $event.target.checked)">
            Both ways
          </label>
        </div>
        <div class="line">
          <div v-for="field in group.fields" :key="field.name" :class="['field', field.name, { refused: field.refused }]">
            <label :for="field.name">{{ field.label }}</label>
            <select v-if="field.choices" :id="field.name" @change="type(field, $event); enter(field)">
              <option v-for="(text, value) in field.choices" :value="value"
                      :selected="value === shown(field)">{{ text }}</option>
            </select>
            <input v-else :id="field.name" :value="shown(field)" autocomplete="off" inputmode="decimal"
                   @input="type(field, $event)" @keydown.enter="enter(field)" @blur="enter(field)">
            <small>{{ isTyping(field) ? "press Enter" : field.note }}</small>
          </div>
        </div>
      </section>
      <section class="changes">
        <button @click="send('download')">Download CSVs</button>
        <ul aria-label="Changes">
          <li v-for="each in view.changes"><b>Round {{ each.round }}:</b> {{ each.clause }}</li>
        </ul>
      </section>
    </aside>

    <main v-if="view.round" :class="{ enlarged: enlarged !== null }">
      <figure v-for="(picture, place) in view.pictures" v-show="enlarged === null || enlarged === place" :key="place">
        <div class="line">
          <select :aria-label="'Picture ' + (place + 1)" @change="choose('picture', [place, $event.target.value])">
            <option v-for="title in view.titles" :selected="title === picture.title">{{ title }}</option>
          </select>
          <select v-if="picture.trips" aria-label="Trip" @change="choose('trip', $event.target.selectedIndex)">
            <option v-for="(trip, n) in picture.trips" :selected="n === picture.trip">{{ trip }}</option>
          </select>
          <button @click="enlarged = enlarged === null ? place : null">{{ enlarged === null ? "Enlarge" : "Show all" }}</button>
        </div>
        <svg :viewBox="picture.box" role="img" :aria-label="picture.title" :class="{ map: picture.is_map }"
             @click="picture.is_map && point($event)" v-html="picture.svg"></svg>
        <figcaption>
          <span v-for="[label, colour] in picture.legend"><i :style="{ background: colour }"></i>{{ label }}</span>
          <small>{{ picture.caption }}</small>
        </figcaption>
      </figure>
    </main>
  </div>
</template>

<script>
// What is typed stays here, as a draft, until it is entered and the server has answered.
module.exports = {
  data: () => ({ drafts: {}, sent: 0, enlarged: null }),
  computed: {
    groups() {
      const { pace, road, population } = this.view;
      return [
        { id: "road", choice: road, fields: road.fields },
        { id: "population", choice: population, fields: population.at_once },
        { id: "learning", heading: "From the next Reset", fields: population.on_reset },
        { id: "pace", fields: pace },
      ];
    },
  },
  watch: {
    view({ archive, handled }) {
      this.sent = Math.max(this.sent, handled);
      if (archive) {
        const href = URL.createObjectURL(new Blob([archive], { type: "application/zip" }));
        Object.assign(document.createElement("a"), { href, download: "results.zip" }).click();
        setTimeout(() => URL.revokeObjectURL(href), 60000);
      }
      this.$nextTick(() => this.command({ do: "drawn" }));
    },
  },
  methods: {
    send(action, keys) {
      this.command({ do: action, ...keys });
      return ++this.sent;
    },
    choose(what, value) {
      this.send("choose", { what, value });
    },
    point({ clientX, clientY, currentTarget }) {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(currentTarget.getScreenCTM().inverse());
      this.choose("point", [x, y]);
    },
    type(field, event) {
      this.$set(this.drafts, field.name, { text: event.target.value, until: Infinity });
    },
    enter(field) {
      if (this.isTyping(field)) {
        const draft = this.drafts[field.name];
        draft.until = this.send("enter", { name: field.name, text: draft.text });
      }
    },
    isTyping(field) {
      return field.name in this.drafts && this.drafts[field.name].until === Infinity;
    },
    shown(field) {
      const draft = this.drafts[field.name];
      return draft && draft.until > this.view.handled ? draft.text : field.text;
    },
  },
};
</script>
